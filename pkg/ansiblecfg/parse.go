package ansiblecfg

import (
	"strings"
	"unicode"

	"github.com/fleetpipe/fleetpipe/internal/diag"
)

// fallbackSection holds values for every other section of the file.
const fallbackSection = "DEFAULT"

type sections map[string]map[string]*entry

type entry struct {
	text string
	line int
}

func (s sections) find(section, key string) (*entry, bool) {
	found := s[section][key]
	if found == nil && s[section] != nil {
		found = s[fallbackSection][key]
	}
	return found, found != nil
}

// parser reads the INI dialect of Python's configparser, with Ansible's choice of comments.
type parser struct {
	sections sections
	section  map[string]*entry
	last     *entry // of this section
	indent   int    // of the last key; a deeper line continues its value
}

func parse(text, file string) (sections, error) {
	p := parser{sections: sections{}}
	place := diag.Place{File: file}
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		place.Line++
		if err := p.line(line, place); err != nil {
			return nil, err
		}
	}
	return p.sections, nil
}

func (p *parser) line(line string, place diag.Place) error {
	content := withoutComment(line)
	indent := len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace))
	switch closing := strings.LastIndexByte(content, ']'); {
	case content == "":
		return nil
	case p.last != nil && indent > p.indent:
		p.last.text = strings.TrimSpace(p.last.text + "\n" + content)
		return nil
	case content[0] == '[' && closing > 1:
		return p.startSection(content[1:closing], place)
	case p.section == nil:
		return diag.WithHint(place.Errorf("a setting comes before any section"), "start the file with [defaults]")
	}
	p.indent = indent
	return p.startKey(content, place)
}

func (p *parser) startSection(name string, place diag.Place) error {
	if p.sections[name] == nil {
		p.sections[name] = map[string]*entry{}
	} else if name != fallbackSection {
		return place.Errorf("section [%s] appears twice", name)
	}
	p.section, p.last = p.sections[name], nil
	return nil
}

func (p *parser) startKey(content string, place diag.Place) error {
	split := strings.IndexAny(content, "=:")
	if split <= 0 {
		return place.Errorf("want key = value or a [section]")
	}
	key := strings.ToLower(strings.TrimSpace(content[:split]))
	if first := p.section[key]; first != nil {
		return place.Errorf("%s is already set on line %d", key, first.line)
	}
	p.last = &entry{strings.TrimSpace(content[split+1:]), place.Line}
	p.section[key] = p.last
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
