package display

import (
	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// placesFrom is the verbosity from which each task's file and line are shown.
const placesFrom = 2

// format is a form of output.
type format interface {
	// result prints a result; if hosts is not nil, on behalf of them all.
	result(r *record.Record, hosts []string) error
	// key is equal for results that would be printed alike, but for their hosts.
	key(r *record.Record) string
	output(e event.Event) error
	// unseen returns what is left to print of a result that may have followed output.
	unseen(r *record.Record) *record.Record
	heading(h heading) error
	recap(recaps []event.Recap) error
}

type jsonFormat struct{ session *cli.Session }

func (f jsonFormat) result(r *record.Record, hosts []string) error {
	if hosts != nil {
		r = &record.Record{Host: hosts[0], Play: r.Play, Task: r.Task, Module: r.Module, Outcome: r.Outcome, Details: r.Details, Extra: r.Extra.Clone()}
		r.Extra.Set("hosts", value.ListOf(hosts))
	}
	object, err := r.Dict()
	if err != nil {
		return err
	}
	return f.session.WriteValue(object, value.JSONStyle{}) // the exit status follows the recap, not each result
}

func (jsonFormat) key(r *record.Record) string {
	return value.Repr(value.Tuple{r.Play, r.Task, string(r.Status), r.Result, r.Extra.Clone()})
}

func (f jsonFormat) output(e event.Event) error {
	for _, r := range LineRecords(e) {
		if err := f.result(r, nil); err != nil {
			return err
		}
	}
	return nil
}

// LineRecords returns the records for an event of output.
func LineRecords(e event.Event) []*record.Record {
	return each.Map(e.Lines, func(text string) *record.Record {
		return &record.Record{Host: e.Hosts[0], Extra: value.DictOf("stream", e.Stream, "line", text)}
	})
}

// heading has no record, so -vv shows a task's place on stderr.
func (f jsonFormat) heading(h heading) error {
	if h.place != "" && f.session.Verbosity >= placesFrom {
		f.session.Notice("%s [%s] task path: %s", h.kind, h.name, h.place)
	}
	return nil
}

func (jsonFormat) unseen(r *record.Record) *record.Record { return r }
func (jsonFormat) recap([]event.Recap) error              { return nil }
