package cli

import (
	"fmt"
	"io"

	"github.com/fleetpipe/fleetpipe/cmd/internal/jq"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// TakeQuery leaves --jq and --slurp to a caller that does not print the results as JSON. It returns nil for neither.
func (s *Session) TakeQuery() (query *jq.Query) {
	if s.filter != nil {
		query, s.filter.slurps = s.filter.query, false
	}
	return query
}

// Filtered reports whether --jq or a template decides what stdout holds.
func (s *Session) Filtered() bool {
	return s.filter != nil
}

// Out is stdout, for text that is not a record.
func (s *Session) Out() io.Writer {
	return s.out
}

// Flush sends what Out holds now, rather than within the next moments.
func (s *Session) Flush() error {
	return s.out.Flush()
}

// Write prints a record, and lets its status count toward the exit status.
func (s *Session) Write(r *record.Record) error {
	s.RaiseForRecord(r)
	object, err := r.Dict()
	if err != nil {
		return err
	}
	return s.write(object, value.JSONStyle{}, IsPublic(r))
}

// IsPublic reports whether a record is known to hold no secret. Only a host record says so; a job or a
// result may hold one anywhere.
func IsPublic(r *record.Record) bool {
	return r.Host != "" && r.Vars != nil && len(r.Secret) == 0 && r.Job == nil && r.Status == ""
}

// RaiseForRecord lets a record that has failed count toward the exit status.
func (s *Session) RaiseForRecord(r *record.Record) {
	if r.HasFailed() {
		s.RaiseFor(r.Status)
	}
}

// WriteValue prints any value as one record.
func (s *Session) WriteValue(v any, style value.JSONStyle) error {
	return s.write(v, style, false)
}

// write reports a filter that fails on v but stops nothing, since a typing mistake must not
// abandon a change that is half rolled out.
func (s *Session) write(v any, style value.JSONStyle, public bool) error {
	if !s.Filtered() {
		line, err := appendLine(nil, v, style)
		if err != nil {
			return err
		}
		return s.WriteData(line)
	}
	text, err := s.filter.apply(v, public)
	if err != nil {
		if object, _ := v.(*value.Dict); object.Has("host") {
			err = fmt.Errorf("%s: %w", value.Field[string](object, "host"), err)
		}
		s.Raise(exitBadInput) // the least, so that it hides nothing that hosts did
		s.Report(err)
	}
	return s.WriteData(text)
}

// WriteText prints text for people, with its control characters escaped.
func (s *Session) WriteText(text string) error {
	_, err := io.WriteString(s.out, Printable(text))
	return err
}

func appendLine(dst []byte, v any, style value.JSONStyle) ([]byte, error) {
	dst, err := style.Append(dst, v)
	return append(dst, '\n'), err
}

// WriteData prints text that may have come from a host.
func (s *Session) WriteData(text []byte) error {
	if s.onTerminal {
		text = []byte(Printable(string(text)))
	}
	_, err := s.out.Write(text)
	return err
}

// finishOutput prints what the filter has held back.
func (s *Session) finishOutput(brokeOff bool) error {
	if s.filter != nil {
		text, err := s.filter.finish(brokeOff)
		if err != nil {
			s.Raise(exitBadInput)
			s.Report(err)
		}
		if len(text) > 0 {
			_ = s.WriteData(text) // Flush repeats the error
		}
	}
	return s.Flush()
}
