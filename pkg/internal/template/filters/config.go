package filters

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// configFilters are community.general's readers and writers of CSV and INI.
func configFilters() table {
	return table{
		"from_csv": strict("?dialect ?fieldnames ?delimiter ?skipinitialspace ?strict", onText(fromCSV)),
		"from_ini": strict("", onText(fromINI)),
		"to_ini":   strict("", toINI),
	}
}

func fromCSV(c *jinja.Call, text string) (any, error) {
	usual, known := map[string]string{"excel": ",", "unix": ",", "excel-tab": "\t"}[value.Str(c.Arg(0, "excel"))]
	delimiter, err := optionalText(c, 2, usual)
	if err != nil || !known || utf8.RuneCountInString(delimiter) != 1 {
		return nil, errors.New("the dialect must be excel, excel-tab or unix, and the delimiter one character")
	}
	comma, _ := utf8.DecodeRuneInString(delimiter)
	rows, err := csvReader{comma, c.Bool(3, false), c.Bool(4, false)}.rows(strings.TrimPrefix(text, "\ufeff"))
	if len(rows) == 0 {
		return value.NewList(), err
	}
	var names []string
	if c.Arg(1, nil) == nil {
		names, rows = rows[0], rows[1:]
	} else if names, err = textsOf(c.Arg(1, nil)); err != nil {
		return nil, err
	}
	return listOrError(mapEach(rows, func(row []string) (any, error) {
		record := value.NewDict(len(names))
		for i, name := range names {
			if record.Set(name, nil); i < len(row) {
				record.Set(name, row[i])
			}
		}
		if len(row) > len(names) {
			record.Store(nil, value.ListOf(row[len(names):]))
		}
		return record, c.Spend(len(names))
	}))
}

// csvReader reads as Python does. Go's reader treats stray quotes and leading tabs differently.
type csvReader struct {
	comma              rune
	skipSpaces, strict bool
}

func (r csvReader) rows(text string) (rows [][]string, err error) {
	for text = strings.TrimLeft(text, "\r\n"); text != ""; text = strings.TrimLeft(text, "\r\n") {
		var row []string
		for more := true; more; text, more = strings.CutPrefix(text, string(r.comma)) {
			var field string
			if field, text, err = r.field(text); err != nil {
				return nil, fmt.Errorf("row %d: %w", len(rows)+1, err)
			}
			row = append(row, field)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (r csvReader) field(text string) (field, rest string, err error) {
	if r.skipSpaces {
		text = strings.TrimLeft(text, " ")
	}
	var parts []string
	closed := true
	for closed && strings.HasPrefix(text, `"`) { // a doubled quote closes and opens again
		var part string
		part, text, closed = strings.Cut(text[1:], `"`)
		parts = append(parts, part)
	}
	end := strings.IndexAny(text, "\r\n"+string(r.comma))
	if end < 0 {
		end = len(text)
	}
	if r.strict && (!closed || parts != nil && end > 0) {
		return "", "", errors.New("a quoted field does not end with its quote")
	}
	return strings.Join(parts, `"`) + text[:end], text[end:], nil
}

const defaultSection = "DEFAULT"

// iniReader reads lines as Python's configparser does, without interpolation.
type iniReader struct {
	sections, section *value.Dict
	key               string // the option that an indented line would continue
	indent, blanks    int
}

func fromINI(_ *jinja.Call, text string) (any, error) {
	r := iniReader{sections: value.NewDict(0)}
	for i, line := range strings.Split(text, "\n") {
		if err := r.read(line); err != nil {
			return nil, fmt.Errorf("line %d %w", i+1, err)
		}
	}
	defaults := value.Field[*value.Dict](r.sections, defaultSection)
	r.sections.Delete(defaultSection)
	for name, own := range r.sections.All() {
		section := defaults.Clone()
		section.Update(own.(*value.Dict))
		r.sections.Set(name, section)
	}
	if defaults.Len() > 0 {
		r.sections.Set(defaultSection, defaults)
	}
	return r.sections, nil
}

func (r *iniReader) read(line string) error {
	content := strings.TrimSpace(line)
	indent := strings.Index(line, content)
	switch {
	case content == "":
		r.blanks++
		return nil
	case content[0] == '#' || content[0] == ';':
		return nil
	case r.key != "" && indent > r.indent:
		r.section.Set(r.key, value.Field[string](r.section, r.key)+strings.Repeat("\n", r.blanks+1)+content)
		r.blanks = 0
		return nil
	}
	r.key, r.indent, r.blanks = "", indent, 0
	if end := strings.LastIndexByte(content, ']'); content[0] == '[' && end > 1 {
		return r.open(content[1:end])
	}
	cut := strings.IndexAny(content, "=:")
	if r.section == nil || cut < 1 {
		return errors.New("is neither a [section] nor a name = value inside one")
	}
	if r.key = strings.TrimSpace(content[:cut]); r.section.Has(r.key) {
		return errors.New("repeats an option")
	}
	r.section.Set(r.key, strings.TrimSpace(content[cut+1:]))
	return nil
}

func (r *iniReader) open(name string) error {
	if r.section = value.Field[*value.Dict](r.sections, name); r.section == nil {
		r.section = value.NewDict(0)
		r.sections.Set(name, r.section)
	} else if name != defaultSection {
		return errors.New("repeats a section")
	}
	return nil
}

func toINI(_ *jinja.Call, in any) (any, error) {
	given, _ := in.(*value.Dict)
	if given.Len() == 0 {
		return nil, errors.New("want a dict with at least one section")
	}
	sections := value.DictOf(defaultSection, value.NewDict(0)) // which comes first
	sections.Update(given)
	var blocks []string
	for name, section := range sections.Pairs() {
		options, ok := section.(*value.Dict)
		if !ok {
			return nil, wrongType("a dict for each section", section)
		}
		var block strings.Builder
		fmt.Fprintf(&block, "[%s]\n", value.Str(name))
		for key, v := range options.Pairs() {
			if v == nil {
				return nil, errors.New("an option cannot be none")
			}
			fmt.Fprintf(&block, "%s = %s\n", value.Str(key), strings.ReplaceAll(value.Str(v), "\n", "\n\t"))
		}
		if name != defaultSection || options.Len() > 0 {
			blocks = append(blocks, block.String())
		}
	}
	return strings.Join(blocks, "\n"), nil
}
