package lookups

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pycsv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func csvFile(c *jinja.Call) ([]any, error) {
	if len(c.Rest) == 0 {
		return nil, phrase.Errorf(phrase.NoSearchKey)
	}
	return eachText(csvCell)(c)
}

func csvCell(c *jinja.Call, term string, o *options) ([]any, error) {
	pairs, err := kv.Parse(term)
	if err != nil {
		return nil, err
	}
	key := value.Field[string](pairs, kv.RawParams)
	if key == "" {
		return nil, phrase.Errorf(phrase.NoSearchKey)
	}
	pairs.Delete(kv.RawParams)
	if err := o.override(pairs, "col", "default", "delimiter", "encoding", "file", "keycol"); err != nil {
		return nil, err
	}
	delimiter := strings.Replace(o.text("delimiter", "TAB"), "TAB", "\t", 1)
	if utf8.RuneCountInString(delimiter) != 1 {
		return nil, fmt.Errorf("the delimiter must be one character or TAB, not %q", delimiter)
	}
	path, text, err := readTable(c, o, "ansible.csv")
	if err != nil {
		return nil, err
	}
	rows, err := pycsv.Dialect{Delimiter: delimiter}.Rows(text)
	if err != nil {
		return nil, err
	}
	keyColumn, column := o.integer("keycol", 0), o.integer("col", 1)
	for _, row := range rows {
		candidate, err := cell(path, row, keyColumn)
		if err != nil {
			return nil, err
		}
		if candidate == key {
			found, err := cell(path, row, column)
			return []any{found}, err
		}
	}
	return pyvalue.AsList(o.get("default", nil)), nil
}

func cell(path string, row []string, column int) (string, error) {
	if column >= len(row) || column < -len(row) {
		return "", fmt.Errorf("%s: a row has no column %d", path, column)
	}
	return row[(column+len(row))%len(row)], nil
}
