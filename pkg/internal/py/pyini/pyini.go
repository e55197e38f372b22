// Package pyini reads INI text as Python's configparser does, without interpolation.
// An INI inventory is another format, which hostload reads.
package pyini

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// DefaultSection holds values for every other section.
const DefaultSection = "DEFAULT"

// ErrNoSection is the cause when a text does not start with a section.
var ErrNoSection = errors.New("a setting comes before any section")

// ErrRepeated is in the error for a key that a section has twice.
var ErrRepeated = errors.New("is already set")

// Options are configparser's choices. The zero value keeps keys as they are written.
type Options struct {
	File           string                  // for errors
	Normalize      func(key string) string // configparser's optionxform
	AllowNoValue   bool                    // a key may stand alone, and then holds nil
	InlineComments bool                    // a ; after a space starts a comment
	FirstSection   string                  // takes the keys that come before any header
}

// File is a parsed text. A nil *File has no sections.
type File struct {
	sections *value.Dict // by name, each a dict of its own keys
	lines    map[[2]string]int
}

// Sections returns the name of each section, in order.
func (f *File) Sections() []string { return f.sections.Names() }

// Section returns a section's keys over those of [DefaultSection], or nil if there is no such section.
func (f *File) Section(name string) *value.Dict {
	if name != DefaultSection && f.own(name) == nil {
		return nil
	}
	keys := f.own(DefaultSection).Clone()
	keys.Update(f.own(name))
	return keys
}

// Find returns one value of [File.Section], and the line of its key.
func (f *File) Find(section, key string) (text string, line int, found bool) {
	if f == nil || f.own(section) == nil {
		return "", 0, false
	}
	if !f.own(section).Has(key) {
		section = DefaultSection
	}
	line, found = f.lines[[2]string{section, key}]
	return value.Field[string](f.own(section), key), line, found
}

func (f *File) own(section string) *value.Dict { return value.Field[*value.Dict](f.sections, section) }

type parser struct {
	options Options
	file    *File
	section string
	key     string // whose value a line that is indented further continues
	indent  int    // of that key
	blanks  int    // empty lines since its value last grew
}

// Parse reads a text whose lines end in \n.
func Parse(text string, o Options) (*File, error) {
	p := parser{options: o, section: o.FirstSection, file: &File{value.NewDict(0), map[[2]string]int{}}}
	if p.section != "" {
		p.file.sections.Set(p.section, value.NewDict(0))
	}
	for i, line := range strings.Split(text, "\n") {
		switch err := p.read(line, i+1); {
		case err != nil && o.File == "":
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		case err != nil:
			return nil, diag.Place{File: o.File, Line: i + 1}.Wrap(err)
		}
	}
	return p.file, nil
}

func (p *parser) read(line string, number int) error {
	content := strip(line)
	indent := strings.Index(line, content)
	if p.options.InlineComments {
		content = withoutInlineComment(content)
	}
	switch {
	case content == "":
		p.blanks++
		return nil
	case content[0] == '#' || content[0] == ';':
		return nil
	case p.key != "" && indent > p.indent:
		keys := p.file.own(p.section)
		keys.Set(p.key, value.Field[string](keys, p.key)+strings.Repeat("\n", p.blanks+1)+content)
		p.blanks = 0
		return nil
	}
	p.key, p.indent, p.blanks = "", indent, 0
	if end := strings.LastIndexByte(content, ']'); content[0] == '[' && end > 1 {
		return p.startSection(content[1:end])
	}
	return p.startKey(content, number)
}

func (p *parser) startSection(name string) error {
	if p.file.own(name) == nil {
		p.file.sections.Set(name, value.NewDict(0))
	} else if name != DefaultSection {
		return fmt.Errorf("section [%s] appears twice", name)
	}
	p.section = name
	return nil
}

func (p *parser) startKey(content string, number int) error {
	var v any
	p.key = content
	if i := strings.IndexAny(content, "=:"); i >= 0 {
		p.key, v = strip(content[:i]), strip(content[i+1:])
	}
	if p.options.Normalize != nil {
		p.key = p.options.Normalize(p.key)
	}
	at := [2]string{p.section, p.key}
	switch {
	case p.section == "":
		return ErrNoSection
	case p.key == "" || v == nil && !p.options.AllowNoValue:
		return errors.New("want key = value or a [section]")
	case p.file.lines[at] > 0:
		return fmt.Errorf("%s %w on line %d", p.key, ErrRepeated, p.file.lines[at])
	}
	p.file.lines[at] = number
	p.file.own(p.section).Set(p.key, v)
	return nil
}

func withoutInlineComment(content string) string {
	for i := 1; i < len(content); i++ {
		if content[i] == ';' && (content[i-1] == ' ' || content[i-1] == '\t') {
			return strip(content[:i])
		}
	}
	return content
}

func strip(text string) string { return strings.TrimFunc(text, pytext.IsSpace) }
