package cli

import (
	"bytes"
	"cmp"
	"sync"

	"github.com/fleetpipe/fleetpipe/cmd/internal/jq"
	"github.com/fleetpipe/fleetpipe/cmd/internal/report"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// filter is --jq followed by a template; either may be absent.
type filter struct {
	query   *jq.Query
	raw     bool
	slurps  bool
	each    *report.Template
	summary *report.Template

	mutex      sync.Mutex
	inputs     []any // held for --slurp
	hasSecrets bool  // one of the inputs may
	records    []any // held for summary
}

func (o *Output) newFilter() (_ *filter, err error) {
	if o.JQ == "" && !o.Slurp && !o.HasTemplate() {
		return nil, nil
	}
	f := &filter{raw: o.RawOutput && !o.HasTemplate(), slurps: o.Slurp}
	if o.JQ != "" || o.Slurp {
		if f.query, err = jq.Compile("--jq", cmp.Or(o.JQ, "."), o.Arg); err != nil {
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
	if f.slurps {
		f.inputs, f.hasSecrets = append(f.inputs, v), f.hasSecrets || !public
		return nil, nil
	}
	return f.pass(v, public)
}

func (f *filter) pass(v any, public bool) (text []byte, err error) {
	if f.each == nil && f.summary == nil {
		lines, err := f.query.Run(v, f.raw, public)
		return bytes.Join(append(lines, nil), []byte("\n")), err
	}
	results := []any{v}
	if f.query != nil {
		if results, err = f.query.Values(v, public); err != nil {
			return nil, err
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

// finish returns the text that waited for the last value, unless the run broke off before the first.
func (f *filter) finish(brokeOff bool) (text []byte, err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if brokeOff && len(f.inputs)+len(f.records) == 0 {
		return nil, nil
	}
	if f.slurps {
		text, err = f.pass(value.NewList(f.inputs...), !f.hasSecrets)
	}
	if f.summary == nil || err != nil {
		return text, err
	}
	page, err := f.summary.Records(f.records)
	return []byte(page), err
}
