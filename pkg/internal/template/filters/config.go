package filters

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pycsv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyini"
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
	dialect := pycsv.Dialect{Delimiter: delimiter, SkipInitialSpace: c.Bool(3, false), Strict: c.Bool(4, false)}
	rows, err := dialect.Rows(strings.TrimPrefix(text, "\ufeff"))
	if len(rows) == 0 {
		return value.NewList(), err
	}
	var names []string
	if c.Arg(1, nil) == nil {
		names, rows = rows[0], rows[1:]
	} else if names, err = textsOf(c.Arg(1, nil)); err != nil {
		return nil, err
	}
	return listOrError(each.Try(rows, func(row []string) (any, error) {
		record := value.NewDict(len(names))
		for i, name := range names {
			record.Set(name, nil)
			if i < len(row) {
				record.Set(name, row[i])
			}
		}
		if len(row) > len(names) {
			record.Store(nil, value.ListOf(row[len(names):]))
		}
		return record, c.Spend(len(names))
	}))
}

func fromINI(_ *jinja.Call, text string) (any, error) {
	file, err := pyini.Parse(text, pyini.Options{})
	if err != nil {
		return nil, err
	}
	sections := value.NewDict(0)
	for _, name := range file.Sections() {
		if name != pyini.DefaultSection {
			sections.Set(name, file.Section(name))
		}
	}
	if defaults := file.Section(pyini.DefaultSection); defaults.Len() > 0 {
		sections.Set(pyini.DefaultSection, defaults)
	}
	return sections, nil
}

func toINI(_ *jinja.Call, in any) (any, error) {
	given, _ := in.(*value.Dict)
	if given.Len() == 0 {
		return nil, errors.New("want a dict with at least one section")
	}
	sections := value.DictOf(pyini.DefaultSection, value.NewDict(0)) // which comes first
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
		if name != pyini.DefaultSection || options.Len() > 0 {
			blocks = append(blocks, block.String())
		}
	}
	return strings.Join(blocks, "\n"), nil
}
