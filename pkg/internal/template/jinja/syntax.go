package jinja

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyliteral"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Syntax holds the settings that a #jinja2: header or the template module's options can change.
type Syntax struct {
	BlockStart, BlockEnd       string
	VariableStart, VariableEnd string
	CommentStart, CommentEnd   string
	LineStatement, LineComment string // prefixes; empty for none
	NewlineSequence            string
	TrimBlocks, LstripBlocks   bool
	KeepTrailingNewline        bool
}

// DefaultSyntax returns Ansible's settings.
func DefaultSyntax() Syntax {
	return Syntax{
		BlockStart: "{%", BlockEnd: "%}", VariableStart: "{{", VariableEnd: "}}", CommentStart: "{#", CommentEnd: "#}",
		NewlineSequence: "\n", TrimBlocks: true,
	}
}

// Set changes the setting that Jinja knows by a name, such as trim_blocks.
func (s *Syntax) Set(name string, v any) error {
	switch setting := s.setting(name).(type) {
	case *bool:
		flag, ok := v.(bool)
		if !ok {
			return fmt.Errorf("%s must be True or False, not %s", name, value.TypeName(v))
		}
		*setting = flag
	case *string:
		text, ok := v.(string)
		if !ok && (v != nil || !strings.HasPrefix(name, "line_")) {
			return fmt.Errorf("%s must be text, not %s", name, value.TypeName(v))
		}
		*setting = text
	default:
		return fmt.Errorf("unknown template setting %q", name)
	}
	return nil
}

func (s *Syntax) setting(name string) any {
	return map[string]any{
		"block_start_string": &s.BlockStart, "block_end_string": &s.BlockEnd,
		"variable_start_string": &s.VariableStart, "variable_end_string": &s.VariableEnd,
		"comment_start_string": &s.CommentStart, "comment_end_string": &s.CommentEnd,
		"line_statement_prefix": &s.LineStatement, "line_comment_prefix": &s.LineComment,
		"trim_blocks": &s.TrimBlocks, "lstrip_blocks": &s.LstripBlocks,
		"newline_sequence": &s.NewlineSequence, "keep_trailing_newline": &s.KeepTrailingNewline,
	}[name]
}

func (s *Syntax) check() error {
	switch {
	case s.BlockStart == "" || s.BlockEnd == "" || s.VariableStart == "" || s.VariableEnd == "" ||
		s.CommentStart == "" || s.CommentEnd == "":
		return errors.New("a delimiter cannot be empty")
	case s.BlockStart == s.VariableStart || s.BlockStart == s.CommentStart || s.VariableStart == s.CommentStart:
		return errors.New("blocks, variables and comments must start with different delimiters")
	case s.NewlineSequence != "\n" && s.NewlineSequence != "\r\n" && s.NewlineSequence != "\r":
		return errors.New(`newline_sequence must be \n, \r\n or \r`)
	}
	return nil
}

// marks reports whether text holds anything that this syntax gives a meaning.
func (s *Syntax) marks(text string) bool {
	return strings.Contains(text, s.VariableStart) || strings.Contains(text, s.BlockStart) || strings.Contains(text, s.CommentStart) ||
		strings.HasPrefix(text, headerMark)
}

const headerMark = "#jinja2:"

// applyHeader takes on the settings in the first line of source, and returns the other lines.
func (s *Syntax) applyHeader(source string) (string, error) {
	header, rest, found := strings.Cut(source[len(headerMark):], "\n")
	if !found {
		return "", errors.New("a #jinja2: header must end with a newline")
	}
	for pair := range strings.SplitSeq(header, ",") {
		name, literal, found := strings.Cut(pair, ":")
		if !found {
			return "", phrase.Errorf(phrase.NoSeparator+" in the #jinja2: header: expected name:value, but found %q", pair)
		}
		v, _, err := pyliteral.Parse(strings.TrimSpace(literal))
		if err != nil {
			return "", fmt.Errorf("#jinja2: header: %q is not True, False, None or a quoted string", strings.TrimSpace(literal))
		}
		if err := s.Set(strings.TrimSpace(name), v); err != nil {
			return "", fmt.Errorf("#jinja2: header: %w", err)
		}
	}
	return rest, nil
}
