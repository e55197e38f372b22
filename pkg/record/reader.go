package record

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	maxRecordSize = 1 << 30
	readSize      = 256 << 10
	jsonSpace     = " \t\r\n"
	byteOrderMark = "\ufeff"
)

// Reader takes records from a stream: usually one a line, but any layout will do.
type Reader struct {
	in     *bufio.Reader
	name   string
	rest   string // what is left of the current line
	line   int
	series value.JSONSeries
	// latest has the definition that was last read at each position of the templates field.
	latest []any
}

// NewReader returns a reader of a stream, which its errors call by name.
func NewReader(in io.Reader, name string) *Reader {
	return &Reader{in: bufio.NewReaderSize(in, readSize), name: cmp.Or(name, "input")}
}

// Read returns the next record, or [io.EOF] after the last. An error names the line.
// It passes over the lines of output that remote-exec --stream puts before results.
func (r *Reader) Read() (*Record, error) {
	for {
		next, err := r.read()
		if err != nil || !next.isOutputLine() {
			return next, err
		}
	}
}

func (r *Record) isOutputLine() bool {
	stream := value.Field[string](r.Extra, "stream")
	return (stream == "stdout" || stream == "stderr") && r.Extra.Has("line") && r.Status == "" && r.Job == nil && r.Vars == nil
}

func (r *Reader) read() (*Record, error) {
	r.rest = strings.TrimLeft(r.rest, jsonSpace)
	for r.rest == "" {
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
	r.share(value.Field[*value.Dict](object, "templates"))
	parsed, err := FromDict(object)
	return parsed, place.Wrap(err)
}

// share lets records that have the same template hold one copy of it. Nearly all come from groups.
func (r *Reader) share(templates *value.Dict) {
	for i := range templates.Len() {
		if i == len(r.latest) {
			r.latest = append(r.latest, "")
		}
		if text, isText := templates.ValueAt(i).(string); isText {
			if text != value.Str(r.latest[i]) {
				r.latest[i] = value.Trusted(text, "", 0)
			}
			templates.SetAt(i, r.latest[i])
		}
	}
}

// All reads the records as they arrive. An error ends the sequence.
func (r *Reader) All() iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		for {
			next, err := r.Read()
			if errors.Is(err, io.EOF) || !yield(next, err) || err != nil {
				return
			}
		}
	}
}

func notARecord(place diag.Place) error {
	return diag.WithHint(place.Errorf("this line is not a JSON object"),
		`a record looks like {"host":"a"}; inv-parse makes them from an inventory`)
}

func (r *Reader) placeOf(line int) diag.Place {
	return diag.Place{File: r.name, Line: line}
}

func (r *Reader) object() (*value.Dict, error) {
	text, first := r.rest, r.line
	v, rest, err := r.series.ParsePrefix(text)
	if bad, ok := errors.AsType[*value.JSONError](err); ok && bad.CutOff {
		if text, err = r.readUntilClosed(text); err != nil {
			return nil, err
		}
		v, rest, err = value.ParseJSONPrefix(text)
	}
	if bad, ok := errors.AsType[*value.JSONError](err); ok {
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
func (r *Reader) readUntilClosed(start string) (string, error) {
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
func (r *Reader) readLine(held int) (string, error) {
	var line strings.Builder
	r.line++
	for {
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
