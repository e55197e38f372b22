package cli

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/alecthomas/kong"

	"github.com/fleetpipe/fleetpipe/cmd/internal/jq"
	"github.com/fleetpipe/fleetpipe/cmd/internal/report"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Output is the mix-in for turning records into something else on their way out.
type Output struct {
	JQ           string `name:"jq" group:"Output" placeholder:"EXPR" help:"Map each record through a jq expression."`
	RawOutput    bool   `short:"r" group:"Output" help:"Print the strings that --jq gives without quotes."`
	Arg          jqArgs `group:"Output" placeholder:"NAME VALUE" secret:"" help:"Set $$NAME for --jq. Repeatable."`
	Template     string `group:"Output" xor:"template" placeholder:"TEXT" help:"Print each record through a pongo2 template."`
	TemplateFile string `group:"Output" xor:"template" placeholder:"FILE" help:"Render a pongo2 template once, over 'records'."`
}

func (o *Output) output() *Output { return o }

// jqArgs holds NAME=VALUE pairs, typed either like that or as jq's two words.
type jqArgs []string

// Decode reads one --arg.
func (a *jqArgs) Decode(ctx *kong.DecodeContext) error {
	var pair, second string
	if err := ctx.Scan.PopValueInto("name", &pair); err != nil {
		return err
	}
	if !strings.Contains(pair, "=") {
		if err := ctx.Scan.PopValueInto("value", &second); err != nil {
			return err
		}
		pair += "=" + second
	}
	*a = append(*a, pair)
	return nil
}

// filter is --jq followed by a template; either may be absent.
type filter struct {
	query   *jq.Query
	raw     bool
	each    *report.Template
	summary *report.Template

	mutex   sync.Mutex
	records []any // held for summary
}

func (o *Output) newFilter() (_ *filter, err error) {
	if o.JQ == "" && o.Template == "" && o.TemplateFile == "" {
		return nil, nil
	}
	f := &filter{raw: o.RawOutput && o.Template == "" && o.TemplateFile == ""}
	if o.JQ != "" {
		if f.query, err = jq.Compile(o.JQ, o.Arg); err != nil {
			return nil, err
		}
	}
	switch {
	case o.Template != "":
		f.each, err = report.FromText(o.Template)
	case o.TemplateFile != "":
		f.summary, err = report.FromFile(o.TemplateFile)
	}
	return f, err
}

// apply returns the text for one value, which may be part of it if there is an error as well.
// Only if v is public may the error quote it.
func (f *filter) apply(v any, public bool) (text []byte, err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	results := []any{v}
	if f.query != nil {
		lines, err := f.query.Run(v, f.raw, public)
		if f.each == nil && f.summary == nil {
			return bytes.Join(append(lines, nil), []byte("\n")), err
		}
		if err != nil {
			return nil, err
		}
		results = make([]any, len(lines))
		for i, line := range lines {
			if results[i], err = value.ParseJSON(string(line)); err != nil {
				return nil, err
			}
		}
	}
	if f.summary != nil {
		f.records = append(f.records, results...)
		return nil, nil
	}
	for _, result := range results {
		line, err := f.each.Record(result)
		if err != nil {
			return text, err
		}
		text = append(text, line...)
	}
	return text, nil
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
	s.RaiseFor(r.Status)
	object, err := r.Dict()
	if err != nil {
		return err
	}
	// Only a host record says whether it holds secrets. A job or a result may hold one anywhere.
	public := r.Vars != nil && len(r.Secret) == 0 && r.Job == nil && r.Status == ""
	return s.write(object, value.JSONStyle{}, public)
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
		return s.writeData(line)
	}
	text, err := s.filter.apply(v, public)
	if err != nil {
		if object, _ := v.(*value.Dict); object.Has("host") {
			err = fmt.Errorf("%s: %w", value.Field[string](object, "host"), err)
		}
		s.Raise(exitBadInput) // the least, so that it hides nothing that hosts did
		s.Report(err)
	}
	return s.writeData(text)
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

// writeData prints text that may have come from a host.
func (s *Session) writeData(text []byte) error {
	if s.onTerminal {
		text = []byte(Printable(string(text)))
	}
	_, err := s.out.Write(text)
	return err
}

// finishOutput prints the report, unless the run broke off before there was anything to report.
func (s *Session) finishOutput(brokeOff bool) error {
	if f := s.filter; f != nil && f.summary != nil && (!brokeOff || len(f.records) > 0) {
		text, err := f.summary.Records(f.records)
		if err != nil {
			s.Raise(exitBadInput)
			s.Report(err)
		}
		_ = s.writeData([]byte(text)) // Flush repeats the error
	}
	return s.Flush()
}
