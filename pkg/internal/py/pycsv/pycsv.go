// Package pycsv reads as Python's csv module does. encoding/csv differs on text after a closing
// quote, on quotes inside a bare field, and on which leading spaces it skips.
package pycsv

import (
	"errors"
	"fmt"
	"strings"
)

// Dialect holds the formatting parameters of Python's reader.
type Dialect struct {
	Delimiter        string // one character
	SkipInitialSpace bool
	Strict           bool // a quoted field must end with its quote
}

// Rows returns the rows of a text, without its empty lines. Only a strict dialect can fail.
func (d Dialect) Rows(text string) (rows [][]string, err error) {
	for text = strings.TrimLeft(text, "\r\n"); text != ""; text = strings.TrimLeft(text, "\r\n") {
		var row []string
		for more := true; more; text, more = strings.CutPrefix(text, d.Delimiter) {
			var field string
			if field, text, err = d.cutField(text); err != nil {
				return nil, fmt.Errorf("row %d: %w", len(rows)+1, err)
			}
			row = append(row, field)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (d Dialect) cutField(text string) (field, rest string, err error) {
	if d.SkipInitialSpace {
		text = strings.TrimLeft(text, " ")
	}
	var parts []string
	closed := true
	for closed && strings.HasPrefix(text, `"`) { // a doubled quote closes and opens again
		var part string
		part, text, closed = strings.Cut(text[1:], `"`)
		parts = append(parts, part)
	}
	end := strings.IndexAny(text, "\r\n"+d.Delimiter)
	if end < 0 {
		end = len(text)
	}
	if d.Strict && (!closed || parts != nil && end > 0) {
		return "", "", errors.New("a quoted field does not end with its quote")
	}
	return strings.Join(parts, `"`) + text[:end], text[end:], nil
}
