package ansiblecfg

import (
	"strings"
	"unicode"

	"github.com/fleetpipe/fleetpipe/internal/diag"
)

// fallbackSection holds values for every other section of the file.
const fallbackSection = "DEFAULT"

type entryName struct{ section, key string }

type entry struct {
	text string
	line int
}

// parser reads the INI dialect of Python's configparser, with Ansible's choice of comments.
type parser struct {
	entries  map[entryName]entry
	sections map[string]bool
	current  entryName // the key is "" until the section has one
	indent   int       // of the current key; a deeper line continues its value
}

func parse(text, file string) (map[entryName]entry, error) {
	p := parser{entries: map[entryName]entry{}, sections: map[string]bool{}}
	place := diag.Place{File: file}
	for line := range strings.Lines(text) {
		place.Line++
		if err := p.line(line, place); err != nil {
			return nil, err
		}
	}
	return p.entries, nil
}

func (p *parser) line(line string, place diag.Place) error {
	content := withoutComment(line)
	indent := len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace))
	switch closing := strings.LastIndexByte(content, ']'); {
	case content == "":
		return nil
	case p.current.key != "" && indent > p.indent:
		continued := p.entries[p.current]
		continued.text += "\n" + content
		p.entries[p.current] = continued
		return nil
	case content[0] == '[' && closing > 1:
		return p.startSection(content[1:closing], place)
	case p.current.section == "":
		return diag.WithHint(place.Errorf("a setting comes before any section"), "start the file with [defaults]")
	}
	p.indent = indent
	return p.startKey(content, place)
}

func (p *parser) startSection(name string, place diag.Place) error {
	if p.sections[name] && name != fallbackSection {
		return place.Errorf("section [%s] appears twice", name)
	}
	p.sections[name] = true
	p.current = entryName{section: name}
	return nil
}

func (p *parser) startKey(content string, place diag.Place) error {
	split := strings.IndexAny(content, "=:")
	if split <= 0 {
		return place.Errorf("want key = value or a [section]")
	}
	p.current.key = strings.ToLower(strings.TrimSpace(content[:split]))
	if first, repeated := p.entries[p.current]; repeated {
		return place.Errorf("%s is already set on line %d", p.current.key, first.line)
	}
	p.entries[p.current] = entry{strings.TrimSpace(content[split+1:]), place.Line}
	return nil
}

// withoutComment trims a line. Both # and ; can start one, but only ; can follow a value.
func withoutComment(line string) string {
	line = strings.TrimSpace(line)
	if strings.HasPrefix(line, "#") {
		return ""
	}
	for i := range len(line) {
		if line[i] == ';' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t') {
			return strings.TrimSpace(line[:i])
		}
	}
	return line
}
