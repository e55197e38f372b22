package runcli

import (
	"maps"
	"slices"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// endedField makes a record say how its host ended a saved playbook run, where the results alone would mislead:
// a play may clear a host's errors, or give up on one that had none. It holds a status, or unfinished.
const (
	endedField = "ended"
	unfinished = "unfinished"
	// errorField goes with it, and says what broke the run off.
	errorField = "error"
)

// tally works out from results what became of each host, counting as a playbook's recap does.
type tally map[string]*hostTally

type hostTally struct {
	event.Recap
	left      int  // the jobs that were read, but have not run
	hasFailed bool // in a job that ran
}

func (t tally) of(host string) *hostTally {
	if t[host] == nil {
		t[host] = &hostTally{Recap: event.Recap{Host: host}}
	}
	return t[host]
}

// count takes in the result of a job that was added to left.
func (t tally) count(r *record.Record) {
	h := t.of(r.Host)
	if !value.Field[bool](r.Result, "not_run") {
		h.left--
		h.hasFailed = h.hasFailed || r.HasFailed()
	}
	if h.Status == "" {
		h.Status = record.OK
	}
	if r.HasFailed() && h.Status != record.Unreachable {
		h.Status = r.Status
	}
	h.Count(r)
}

func isEnding(r *record.Record) bool {
	return r.Job == nil && r.Status == "" && r.Vars == nil &&
		slices.Contains([]string{unfinished, "ok", "failed", "unreachable"}, value.Field[string](r.Extra, endedField))
}

// settle takes in a record for which isEnding holds.
func (t tally) settle(r *record.Record) {
	h, ended := t.of(r.Host), value.Field[string](r.Extra, endedField)
	if ended == unfinished {
		h.leaveUnfinished()
	} else {
		h.Status, h.hasFailed = record.Status(ended), record.Status(ended).IsFailure()
	}
}

// ending returns the event that ends the run.
func (t tally) ending(cause error) event.Event {
	e := event.Event{Kind: event.RunEnded, Err: cause}
	for _, host := range slices.Sorted(maps.Keys(t)) {
		if t[host].Status != "" {
			e.Recaps = append(e.Recaps, t[host].Recap)
		}
		if t[host].isUnfinished() {
			e.Unfinished = append(e.Unfinished, host)
		}
	}
	return e
}

func (h *hostTally) leaveUnfinished() {
	h.left, h.hasFailed = h.left+1, false
}

func (h *hostTally) isUnfinished() bool {
	return h.left > 0 && !h.hasFailed
}

// corrections returns the records after which t would come to the same ending as e.
func (t tally) corrections(e event.Event) (records []*record.Record) {
	add := func(host, ended string) {
		records = append(records, &record.Record{Host: host, Extra: value.DictOf(endedField, ended)})
	}
	for _, recap := range e.Recaps {
		if t.of(recap.Host).Status != recap.Status {
			add(recap.Host, string(recap.Status))
		}
	}
	for _, host := range e.Unfinished {
		if !t.of(host).isUnfinished() {
			add(host, unfinished)
		}
	}
	if cause := cli.Cause(e.Err); cause != "" && len(records)+len(e.Recaps) > 0 {
		if records == nil { // every record is about some host
			add(e.Recaps[0].Host, string(e.Recaps[0].Status))
		}
		records[0].Extra.Set(errorField, cause)
	}
	return records
}
