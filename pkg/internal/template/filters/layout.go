package filters

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func layoutFilters() table {
	return table{
		"center":   strict("?width", onStr(method("center", 80))),
		"indent":   strict("?width ?first ?blank", onText(indent)),
		"wordwrap": strict("?width ?break_long_words ?wrapstring ?break_on_hyphens", onText(wordWrap)),
		"comment":  strict("?style **", onText(comment)),
		"pprint":   lazy("", prettyPrint),
	}
}

// indentation reads a number of spaces, or the text itself.
func indentation(width any) (string, error) {
	if text, ok := width.(string); ok {
		return text, nil
	}
	spaces, ok := jinja.AsInt(width)
	if !ok {
		return "", wrongType("a number or text to indent with", width)
	}
	return repeat(" ", spaces)
}

func indent(c *jinja.Call, text string) (string, error) {
	margin, err := indentation(c.Arg(0, 4))
	lines := pytext.SplitLines(text+"\n", false)
	if err := cmp.Or(err, jinja.CheckText(len(text)+len(lines)*len(margin))); err != nil {
		return "", err
	}
	first, blank := c.Bool(1, false), c.Bool(2, false)
	for i, line := range lines {
		if i == 0 && first || i > 0 && (blank || line != "") {
			lines[i] = margin + line
		}
	}
	return strings.Join(lines, "\n"), nil
}

type wrapper struct {
	width                        int
	breakLongWords, breakHyphens bool
}

func wordWrap(c *jinja.Call, text string) (string, error) {
	width, err1 := c.Int(0, 79)
	newline, err2 := optionalText(c, 2, "\n")
	if err := cmp.Or(err1, err2); err != nil {
		return "", err
	}
	if width < 1 {
		return "", errors.New("the width must be at least 1")
	}
	w := wrapper{width, c.Bool(1, true), c.Bool(3, true)}
	var lines []string
	for _, paragraph := range pytext.SplitLines(text, false) {
		before := len(lines)
		for chunks := w.chunks([]rune(paragraph)); len(chunks) > 0; {
			var line string
			line, chunks = w.fill(chunks, len(lines) > before)
			if line != "" {
				lines = append(lines, line)
			}
		}
		if len(lines) == before {
			lines = append(lines, "")
		}
	}
	return jinja.JoinText(lines, newline)
}

// chunks cuts text at each place where a line may end.
func (w wrapper) chunks(text []rune) (chunks [][]rune) {
	isSpace := func(r rune) bool { return r == ' ' || r == '\t' }
	start := 0
	for i := 1; i <= len(text); i++ {
		if i == len(text) || isSpace(text[i]) != isSpace(text[i-1]) || w.breakHyphens && breaksAtHyphen(text, i) {
			chunks, start = append(chunks, text[start:i]), i
		}
	}
	return chunks
}

// breaksAtHyphen reports whether text[i] follows a hyphen inside a word, or is at either end of a dash.
func breaksAtHyphen(text []rune, i int) bool {
	at := func(offset int) rune {
		if i+offset < 0 || i+offset >= len(text) {
			return ' '
		}
		return text[i+offset]
	}
	letter := func(offset int) bool { return pytext.IsWord(at(offset)) && !unicode.IsDigit(at(offset)) }
	if at(-1) == '-' && letter(-2) && (letter(-3) || at(-3) == '-' && letter(-4)) {
		return letter(0) && (letter(1) || at(1) == '-' && letter(2))
	}
	if (at(-1) == '-') == (at(0) == '-') {
		return false
	}
	before, after := -1, 0
	for at(before) == '-' {
		before--
	}
	for at(after) == '-' {
		after++
	}
	endsWord := pytext.IsWord(at(before)) || strings.ContainsRune(`!"'&.,?`, at(before))
	return after-before > 2 && endsWord && pytext.IsWord(at(after))
}

// fill takes one line's worth of chunks.
func (w wrapper) fill(chunks [][]rune, continued bool) (line string, rest [][]rune) {
	isBlank := func(chunk []rune) bool {
		return !slices.ContainsFunc(chunk, func(r rune) bool { return !pytext.IsSpace(r) })
	}
	if continued && isBlank(chunks[0]) {
		chunks = chunks[1:]
	}
	var taken [][]rune
	room := w.width
	for ; len(chunks) > 0 && len(chunks[0]) <= room; chunks = chunks[1:] {
		taken, room = append(taken, chunks[0]), room-len(chunks[0])
	}
	switch {
	case len(chunks) == 0 || len(chunks[0]) <= w.width:
	case w.breakLongWords && room > 0:
		cut := w.cutLongWord(chunks[0], room)
		taken, chunks[0] = append(taken, chunks[0][:cut]), chunks[0][cut:]
	case len(taken) == 0:
		taken, chunks = chunks[:1], chunks[1:]
	}
	if len(taken) > 0 && isBlank(taken[len(taken)-1]) {
		taken = taken[:len(taken)-1]
	}
	return string(slices.Concat(taken...)), chunks
}

func (w wrapper) cutLongWord(word []rune, room int) int {
	for i := room - 1; i > 0 && w.breakHyphens; i-- {
		if word[i] == '-' && slices.ContainsFunc(word[:i], func(r rune) bool { return r != '-' }) {
			return i + 1
		}
	}
	return room
}

type commentStyle struct{ beginning, decoration, end string }

var commentStyles = map[string]commentStyle{
	"plain":  {"", "# ", ""},
	"erlang": {"", "% ", ""},
	"c":      {"", "// ", ""},
	"cblock": {"/*", " * ", " */"},
	"xml":    {"<!--", " - ", "-->"},
}

func comment(c *jinja.Call, text string) (string, error) {
	style, ok := commentStyles[value.Str(c.Arg(0, "plain"))]
	if !ok {
		return "", errors.New("the style must be plain, erlang, c, cblock or xml")
	}
	option := func(name, fallback string) string { return value.Str(pyvalue.Get(c.Keywords, name, fallback)) }
	newline, decoration := option("newline", "\n"), option("decoration", style.decoration)
	bare := strings.TrimRightFunc(decoration, pytext.IsSpace)
	var opening, prefixLine, closing string
	if beginning := pyvalue.Get(c.Keywords, "beginning", style.beginning); value.Truthy(beginning) {
		opening = value.Str(beginning) + newline
	}
	if prefix := pyvalue.Get(c.Keywords, "prefix", bare); prefix == newline {
		prefixLine = newline
	} else if value.Truthy(prefix) {
		prefixLine = value.Str(prefix) + newline
	}
	if end := pyvalue.Get(c.Keywords, "end", style.end); value.Truthy(end) {
		closing = newline + value.Str(end)
	}
	above, err1 := repeatByKeyword(c, prefixLine, "prefix_count")
	below, err2 := repeatByKeyword(c, newline+option("postfix", bare), "postfix_count")
	body, err3 := jinja.ReplaceText(text, newline, newline+decoration, -1)
	body = strings.ReplaceAll(decoration+body, decoration+newline, bare+newline)
	return opening + above + body + below + closing, cmp.Or(err1, err2, err3)
}

func repeatByKeyword(c *jinja.Call, text, name string) (string, error) {
	count, ok := jinja.AsInt(pyvalue.Get(c.Keywords, name, 1))
	if !ok {
		return "", errors.New(name + " must be a whole number")
	}
	return repeat(text, count)
}

var wordAndSpace = once.Regexp(`[^` + pytext.Spaces + `]*[` + pytext.Spaces + `]*`)

// prettyPrint folds only long text: Ansible's own list and dict types print on one line.
func prettyPrint(c *jinja.Call, in any) (any, error) {
	const width = 80
	text, ok := in.(string)
	if !ok {
		if _, isRange := in.(jinja.Range); isRange {
			return c.Str(in)
		}
		forced, err := c.Force(in)
		return value.Repr(forced), err
	}
	fits := func(part string, room int) bool { return utf8.RuneCountInString(value.Repr(part)) <= room }
	if fits(text, width) {
		return value.Repr(text), nil
	}
	var parts []string
	lines := pytext.SplitLines(text, true)
	for i, line := range lines {
		start := 0
		for _, word := range wordAndSpace().FindAllStringIndex(line, -1) {
			room := width - len("(")
			from, to := word[0], word[1]
			if i == len(lines)-1 && to == len(line) {
				room -= len(")")
			}
			if from > start && !fits(line[start:to], room) {
				parts, start = append(parts, value.Repr(line[start:from])), from
			}
		}
		parts = append(parts, value.Repr(line[start:]))
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	return "(" + strings.Join(parts, "\n ") + ")", nil
}
