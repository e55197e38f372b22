package yaml11

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/pasted"
)

// yaml.v3 differs from Ansible's parser on ? inside [ ] and { }, and on the escapes \/ and \'.
// So those are replaced by these private-use characters before parsing, and restored in each scalar.
const (
	maskedQuestion  = "\U0010FFF0"
	maskedBackslash = "\U0010FFF1"
)

// stream is the syntax of a text.
type stream struct {
	documents []*yaml.Node
	masked    bool
}

func readStream(text []byte, file string) (*stream, error) {
	if !utf8.Valid(text) {
		line := 1 + slices.IndexFunc(bytes.Split(text, []byte("\n")), func(line []byte) bool { return !utf8.Valid(line) })
		return nil, diag.WithHint(errorAt(file, line, "invalid YAML: this line is not UTF-8 text"), "save the file as UTF-8")
	}
	masked := mask(text)
	s := &stream{masked: len(masked) != len(text)}
	masked = asVersion11(masked)
	var err error
	if s.documents, err = readDocuments(masked); err != nil {
		return nil, explained(syntaxError(masked, file, err), masked, file)
	}
	return s, nil
}

func readDocuments(text []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		document := &yaml.Node{}
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

func mask(text []byte) []byte {
	if bytes.IndexByte(text, '?') < 0 && bytes.IndexByte(text, '\\') < 0 ||
		bytes.Contains(text, []byte(maskedQuestion)) || bytes.Contains(text, []byte(maskedBackslash)) {
		return text
	}
	masked := make([]byte, 0, len(text)+64)
	for i := 0; i < len(text); i++ {
		var next byte
		if i+1 < len(text) {
			next = text[i+1]
		}
		switch c := text[i]; {
		case c == '?' && continuesScalar(text[:i]):
			masked = append(masked, maskedQuestion...)
		case c == '\\' && (next == '/' || next == '\''):
			masked = append(masked, maskedBackslash...)
		case c == '\\' && next == '\\':
			masked = append(masked, c, next)
			i++
		default:
			masked = append(masked, c)
		}
	}
	return masked
}

// continuesScalar reports whether a ? that follows this text can't be the mark of a key.
func continuesScalar(before []byte) bool {
	trimmed := bytes.TrimRight(before, " \t")
	if len(trimmed) == 0 {
		return false
	}
	last := trimmed[len(trimmed)-1]
	if len(trimmed) < len(before) && strings.IndexByte("-:?", last) >= 0 {
		return false
	}
	return strings.IndexByte("\r\n[{,", last) < 0
}

// text returns what a scalar says, with its masked characters back.
func (s *stream) text(node *yaml.Node) (string, error) {
	text := node.Value
	if !s.masked {
		return text, nil
	}
	text = strings.ReplaceAll(text, maskedQuestion, "?")
	if node.Style&yaml.DoubleQuotedStyle == 0 {
		return strings.ReplaceAll(text, maskedBackslash, `\`), nil
	}
	if strings.Contains(text, maskedBackslash+"'") {
		return "", diag.WithHint(errors.New("invalid YAML: found unknown escape character"), escapeHint)
	}
	return strings.ReplaceAll(text, maskedBackslash, ""), nil
}

// asVersion11 rewrites a %YAML 1.2 directive, which Ansible accepts and ignores.
func asVersion11(text []byte) []byte {
	const directive = "%YAML 1.2"
	offset := 0
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte(directive)) {
			return slices.Concat(text[:offset], []byte("%YAML 1.1"), text[offset+len(directive):])
		}
		if content := bytes.TrimSpace(line); len(content) > 0 && content[0] != '#' && content[0] != '%' {
			break
		}
		offset += len(line)
	}
	return text
}

const (
	quoteHint  = `put quotes around a value that starts with {{, as in name: "{{ other }}"`
	escapeHint = "a backslash starts an escape between double quotes: double it, or use single quotes"
)

func syntaxError(text []byte, file string, failure error) error {
	problem := regexp.MustCompile(`^yaml: (line \d+: )?`).ReplaceAllString(failure.Error(), "")
	if strings.HasPrefix(problem, "unknown anchor") {
		problem = "a value starts with * but names no anchor" // the name may be a password
	}
	number, line := faultyLine(text)
	var hint string
	switch {
	case file != "" && bytes.HasPrefix(bytes.TrimSpace(line), []byte("```")):
		return pasted.Fence(diag.Place{File: file, Line: number})
	case regexp.MustCompile(`^[ -]*\t`).Match(line):
		hint = "indent with spaces, not tabs"
	case regexp.MustCompile(`(^|:|-)\s+\{[{%]`).Match(line):
		hint = quoteHint
	case strings.Contains(problem, "escape"):
		hint = escapeHint
	case bytes.ContainsRune(line, '\u00a0'):
		hint = "the line holds a no-break space: replace it with an ordinary one"
	case strings.HasPrefix(problem, "mapping values"):
		hint = "check the indentation, and put quotes around a value that holds a colon and a space"
	}
	return diag.WithHint(errorAt(file, number, "invalid YAML: %s", problem), hint)
}

// faultyLine finds the fewest leading lines that fail as the whole text does. The line in
// yaml.v3's own message is missing, or is where the enclosing mapping starts.
func faultyLine(text []byte) (number int, line []byte) {
	// The message depends on where the text ends if the fault's context starts on the first line.
	text = slices.Concat([]byte("\n"), text)
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	_, whole := readDocuments(text)
	number = sort.Search(len(ends)-1, func(i int) bool {
		_, err := readDocuments(text[:ends[i]])
		return err != nil && whole != nil && err.Error() == whole.Error()
	})
	return number, text[ends[max(number-1, 0)]:ends[number]]
}
