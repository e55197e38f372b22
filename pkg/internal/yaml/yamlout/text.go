package yamlout

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

func (w *writer) char(r rune) {
	switch {
	case r == '\n':
		w.lineBreak()
	case isBreak(r):
		w.out = utf8.AppendRune(w.out, r)
		w.column, w.afterSpace, w.inIndent = 0, true, true
	default:
		w.out = utf8.AppendRune(w.out, r)
		w.column, w.afterSpace, w.inIndent = w.column+1, false, false
	}
}

// foldsAt reports whether a full line may end at text[i], the first space after a word.
func (w *writer) foldsAt(text string, i int) bool {
	return text[i] == ' ' && w.column > w.Width && i > 0 && i < len(text)-1 && text[i-1] != ' '
}

// flowText writes a plain scalar, or the inside of a single-quoted one.
func (w *writer) flowText(text string, mayFold bool) {
	afterBreak := false
	for i, r := range text {
		switch {
		case mayFold && w.foldsAt(text, i) && text[i+1] != ' ':
			w.startLine()
			continue
		case r == '\n' && !afterBreak:
			w.lineBreak() // a lone line break would read as a space
		case afterBreak && !isBreak(r):
			w.startLine()
		}
		w.char(r)
		afterBreak = isBreak(r)
	}
	if afterBreak {
		w.startLine()
	}
}

func (w *writer) doubleQuoted(text string, mayFold bool) {
	w.token(`"`)
	for i, r := range text {
		switch {
		case r == '"' || r == '\\' || isBreak(r) || w.needsEscape(r):
			w.attach(escaped(r))
		case mayFold && w.foldsAt(text, i):
			w.startLine()
			if text[i+1] == ' ' {
				w.attach(`\`)
			}
		default:
			w.char(r)
		}
	}
	w.attach(`"`)
}

func escaped(r rune) string {
	const letters = `0abtnvfre"\N_LP`
	for i, short := range []rune("\x00\a\b\t\n\v\f\r\x1b\"\\\u0085\u00a0\u2028\u2029") {
		if r == short {
			return `\` + letters[i:i+1]
		}
	}
	switch {
	case r <= 0xff:
		return fmt.Sprintf(`\x%02X`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04X`, r)
	}
	return fmt.Sprintf(`\U%08X`, r)
}

func (w *writer) blockText(text string, style Style) {
	w.blockHeader(text, style)
	afterBreak, indented := true, true
	for i, r := range text {
		switch folded := style == Folded; {
		case r == '\n' && folded && !afterBreak && !indented:
			if rest := strings.TrimLeftFunc(text[i:], isBreak); rest != "" && rest[0] != ' ' {
				w.lineBreak()
			}
		case isBreak(r):
		case afterBreak:
			w.startLine()
			indented = r == ' '
		case folded && r == ' ' && w.column > w.Width && !strings.HasPrefix(text[i:], "  "):
			w.startLine()
			continue
		}
		w.char(r)
		afterBreak = isBreak(r)
	}
}

func (w *writer) blockHeader(text string, style Style) {
	w.token(string(rune(style)))
	if first, _ := utf8.DecodeRuneInString(text); first == ' ' || isBreak(first) {
		w.attach(strconv.Itoa(w.Indent))
	}
	body := strings.TrimRightFunc(text, isBreak)
	finalBreaks := utf8.RuneCountInString(text[len(body):])
	if w.openEnded = finalBreaks > 1 || body == ""; w.openEnded {
		w.attach("+")
	} else if finalBreaks == 0 {
		w.attach("-")
	}
	w.lineBreak()
}
