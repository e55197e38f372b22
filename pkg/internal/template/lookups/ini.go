package lookups

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyini"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyre"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	propertiesSection = "java_properties"
	maxReferenceDepth = 10
)

func ini(c *jinja.Call, term string, o *options) ([]any, error) {
	key, pairs := iniTerm(term)
	err := o.override(pairs, "allow_no_value", "allow_none", "case_sensitive", "default", "encoding", "file",
		"interpolation", "re", "section", "type")
	if err != nil {
		return nil, err
	}
	if key == "" && pairs.Len() > 0 {
		return nil, phrase.Errorf(phrase.NoINIKey + "; it goes before the options, in the same term")
	}
	section, err := loadSection(c, o)
	if err != nil {
		return nil, err
	}
	if o.flag("re", false) {
		return section.matching(key)
	}
	raw, ok := section.entries.Get(section.normalize(key))
	if !ok {
		raw = o.get("default", "")
	} else if raw, err = section.expand(raw); err != nil {
		return nil, err
	}
	return pyvalue.AsList(raw), nil
}

// iniTerm splits "key name=value ...", where the key and each value may hold spaces.
func iniTerm(term string) (key string, pairs *value.Dict) {
	pairs = value.NewDict(0)
	current := ""
	for _, word := range strings.Fields(term) {
		switch name, v, isPair := strings.Cut(word, "="); {
		case isPair:
			current = name
			pairs.Set(name, v)
		case current == "":
			key = strings.TrimSpace(key + " " + word)
		default:
			pairs.Set(current, value.Field[string](pairs, current)+" "+word)
		}
	}
	return key, pairs
}

// iniSection is one section over the defaults. A key without a value holds nil.
type iniSection struct {
	entries     *value.Dict
	normalize   func(key string) string
	interpolate bool
}

func loadSection(c *jinja.Call, o *options) (*iniSection, error) {
	path, text, err := readTable(c, o, "ansible.ini")
	if err != nil {
		return nil, err
	}
	dialect := pyini.Options{File: path, Normalize: jinja.Lower, AllowNoValue: o.flag("allow_no_value", false) || o.flag("allow_none", false)}
	if o.flag("case_sensitive", false) {
		dialect.Normalize = func(key string) string { return key }
	}
	name := o.text("section", "global")
	if o.choice("type", "ini", "properties") == "properties" {
		name, dialect.FirstSection = propertiesSection, propertiesSection
	}
	file, err := pyini.Parse(text, dialect)
	if errors.Is(err, pyini.ErrRepeated) {
		return nil, phrase.Errorf(phrase.RepeatedOption, err)
	}
	if err != nil {
		return nil, err
	}
	entries := file.Section(name)
	if entries == nil {
		return nil, phrase.Errorf(phrase.NoSection+" in %s", name, path)
	}
	return &iniSection{entries, dialect.Normalize, o.flag("interpolation", true)}, nil
}

func (s *iniSection) matching(pattern string) ([]any, error) {
	re, err := pyre.Compile(pattern, 0)
	if err != nil {
		return nil, err
	}
	var results []any
	for key, raw := range s.entries.All() {
		match, err := re.Match(key)
		if match != nil {
			raw, err = s.expand(raw)
			results = append(results, raw)
		}
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

// expand replaces %(name)s and %% in a value.
func (s *iniSection) expand(raw any) (any, error) {
	text, ok := raw.(string)
	if !ok || !s.interpolate {
		return raw, nil
	}
	var out strings.Builder
	references := 0
	err := s.writeExpanded(&out, text, 0, &references)
	return out.String(), err
}

func (s *iniSection) writeExpanded(out *strings.Builder, text string, depth int, references *int) error {
	for {
		before, after, found := strings.Cut(text, "%")
		out.WriteString(before)
		if !found {
			return jinja.CheckText(out.Len())
		}
		if text, found = strings.CutPrefix(after, "%"); found {
			out.WriteByte('%')
			continue
		}
		name, rest, closed := strings.Cut(after, ")s")
		if !closed || !strings.HasPrefix(name, "(") {
			return diag.WithHint(errors.New("a value has a % that starts neither %% nor %(name)s"), "pass interpolation=false")
		}
		referred, ok := s.entries.Get(s.normalize(name[1:]))
		*references++
		if !ok || depth >= maxReferenceDepth || *references > jinja.MaxItems {
			return fmt.Errorf("a value refers to the key %q, which is missing or leads on without end", name[1:])
		}
		if err := s.writeExpanded(out, value.Str(referred), depth+1, references); err != nil {
			return err
		}
		text = rest
	}
}
