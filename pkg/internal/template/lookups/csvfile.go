package lookups

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/pkg/internal/args/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func csvFile(c *jinja.Call, term string, o *options) ([]any, error) {
	pairs, err := kv.Parse(term)
	if err != nil {
		return nil, err
	}
	key := value.Field[string](pairs, kv.RawParams)
	if key == "" {
		return nil, errors.New("needs a key to look for")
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
	for row := range csvRows(text, delimiter) {
		candidate, err := cell(path, row, o.integer("keycol", 0))
		if err != nil {
			return nil, err
		}
		if candidate == key {
			found, err := cell(path, row, o.integer("col", 1))
			return []any{found}, err
		}
	}
	if !o.has("default") {
		return nil, nil
	}
	return spread([]any{o.get("default", nil)}), nil
}

func cell(path string, row []string, column int) (string, error) {
	if column >= len(row) || column < -len(row) {
		return "", fmt.Errorf("%s: a row has no column %d", path, column)
	}
	return row[(column+len(row))%len(row)], nil
}

// csvRows reads as Python's csv module does. Unlike encoding/csv, that takes text after a closing
// quote as more of the same field.
func csvRows(text, delimiter string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for text = strings.TrimLeft(text, "\n"); text != ""; text = strings.TrimLeft(text, "\n") {
			var row []string
			for more := true; more; text, more = strings.CutPrefix(text, delimiter) {
				var quoted string
				quoted, text = cutQuoted(text)
				end := strings.IndexAny(text, delimiter+"\n")
				if end < 0 {
					end = len(text)
				}
				row, text = append(row, quoted+text[:end]), text[end:]
			}
			if !yield(row) {
				return
			}
		}
	}
}

// cutQuoted takes the quoted part, if any, from the start of a field. Two quotes in it are one.
func cutQuoted(text string) (quoted, rest string) {
	var parts []string
	for strings.HasPrefix(text, `"`) {
		var part string
		part, text, _ = strings.Cut(text[1:], `"`)
		parts = append(parts, part)
	}
	return strings.Join(parts, `"`), text
}
