package record

import (
	"io"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Writer writes records as JSON Lines.
type Writer struct {
	out io.Writer
}

// NewWriter returns a writer that hands out each line whole, in one call, and holds nothing back.
func NewWriter(out io.Writer) *Writer {
	return &Writer{out}
}

// Write writes one record. If it cannot be encoded, nothing is written.
func (w *Writer) Write(r *Record) error {
	line, err := r.MarshalJSON()
	if err == nil {
		_, err = w.out.Write(append(line, '\n'))
	}
	return err
}

// MarshalJSON gives the form that the programs print. encoding/json refuses a record that holds
// NaN or Infinity, which a [Writer] spells as Python does.
func (r Record) MarshalJSON() ([]byte, error) {
	object, err := r.Dict()
	if err != nil {
		return nil, err
	}
	return value.AppendJSON(nil, object)
}

// UnmarshalJSON replaces r with the record that a JSON object holds. As is usual, null changes nothing.
func (r *Record) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	object := &value.Dict{}
	if err := object.UnmarshalJSON(data); err != nil {
		return err
	}
	read, err := FromDict(object)
	if err == nil {
		*r = *read
	}
	return err
}
