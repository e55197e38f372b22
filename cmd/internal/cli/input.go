package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	maxRecordSize = 1 << 30
	readSize      = 256 << 10
	jsonSpace     = " \t\r\n"
	byteOrderMark = "\ufeff"
)

// Input is the mix-in for a program that reads records.
type Input struct {
	AllowEmpty bool `help:"Succeed when stdin holds no records."`
}

func (i *Input) input() *Input { return i }

// Records reads stdin as it arrives. An error ends the sequence.
func (s *Session) Records() iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		if IsTerminal(s.Stdin) {
			hint := fmt.Sprintf("pipe records in, as in the example at the end of %s --help", s.program)
			yield(nil, diag.WithHint(errors.New("stdin is a terminal, not a stream of records"), hint))
			return
		}
		reader := &recordReader{in: bufio.NewReaderSize(s.Stdin, readSize)}
		for empty := true; ; empty = false {
			r, err := reader.next()
			if errors.Is(err, io.EOF) {
				if empty && !s.allowEmpty {
					hint := "an earlier stage may have failed; if no hosts is fine, pass --allow-empty"
					if s.Given("inventory") {
						hint += "; to use the inventory of the settings, add < /dev/null"
					}
					yield(nil, diag.WithHint(errors.New("stdin holds no records"), hint))
				}
				return
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// recordReader takes JSON objects from a stream: usually one a line, but any layout will do.
type recordReader struct {
	in     *bufio.Reader
	rest   string // what is left of the current line
	line   int
	series value.JSONSeries
}

func (r *recordReader) next() (*record.Record, error) {
	for r.rest = strings.TrimLeft(r.rest, jsonSpace); r.rest == ""; {
		line, err := r.readLine(0)
		if err != nil {
			return nil, err
		}
		r.rest = strings.TrimLeft(line, jsonSpace+byteOrderMark)
	}
	place := r.placeOf(r.line)
	if r.rest[0] != '{' {
		return nil, notARecord(place)
	}
	object, err := r.object()
	if err != nil {
		return nil, err
	}
	parsed, err := record.FromDict(object)
	return parsed, place.Wrap(err)
}

func notARecord(place diag.Place) error {
	return diag.WithHint(place.Errorf("this line is not a JSON object"),
		`a record looks like {"host":"a"}; inv-parse makes them from an inventory`)
}

func (r *recordReader) placeOf(line int) diag.Place {
	return diag.Place{File: "stdin", Line: line}
}

func (r *recordReader) object() (*value.Dict, error) {
	text, first := r.rest, r.line
	v, rest, err := r.series.ParsePrefix(text)
	var bad *value.JSONError
	if errors.As(err, &bad) && bad.CutOff {
		if text, err = r.readUntilClosed(text); err != nil {
			return nil, err
		}
		v, rest, err = value.ParseJSONPrefix(text)
	}
	if errors.As(err, &bad) {
		if bad.CutOff {
			cut := r.placeOf(first).Errorf("the input is cut off in the middle of this record")
			return nil, diag.WithHint(cut, "an earlier stage may have died")
		}
		return nil, r.placeOf(first + bad.Line - 1).Wrap(err)
	}
	r.rest = rest
	return v.(*value.Dict), nil
}

// readUntilClosed gathers a pretty-printed object, so that it is parsed once rather than at every line.
func (r *recordReader) readUntilClosed(start string) (string, error) {
	var text strings.Builder
	text.WriteString(start)
	for depth := depthChange(start); depth > 0; {
		line, err := r.readLine(text.Len())
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return "", err
		}
		text.WriteString(line)
		depth += depthChange(line)
	}
	return text.String(), nil
}

// depthChange counts the braces of one line. A JSON string never spans lines.
func depthChange(line string) (change int) {
	for i, inString := 0, false; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case c == '{' && !inString:
			change++
		case c == '}' && !inString:
			change--
		}
	}
	return change
}

// readLine returns the next line of a record of which some bytes are already held.
func (r *recordReader) readLine(held int) (string, error) {
	var line strings.Builder
	for r.line++; ; {
		part, err := r.in.ReadSlice('\n')
		line.Write(part)
		switch {
		case held+line.Len() > maxRecordSize:
			return "", r.placeOf(r.line).Errorf("a record is larger than the limit of %d GiB", maxRecordSize>>30)
		case err == nil || errors.Is(err, io.EOF) && line.Len() > 0:
			return line.String(), nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return "", err
		case strings.IndexByte(line.String()[line.Len()-len(part):], 0) >= 0:
			return "", notARecord(r.placeOf(r.line)) // binary input may never have a newline
		}
	}
}
