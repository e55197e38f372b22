package main

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

// printRecords is the stage of a pipeline: host records in, host records out.
func (c *command) printRecords(s *cli.Session, stream *vars.Stream) error {
	unresolved := unresolvedCount{examples: map[string]example{}}
	err := s.Map(stream.All(), func(r *record.Record) (*record.Record, error) {
		if !r.HasFailed() {
			holds, failure, err := stream.Where(r, c.Where)
			if failure != nil {
				reportUnresolved(s, r.Host, *failure)
				s.RaiseForRecord(r)
			}
			// The failed record tells later stages, but through --jq .host it would pass for a match.
			if !holds && (failure == nil || s.Filtered()) {
				return nil, err
			}
		}
		failures, err := stream.Resolve(r, c.listing())
		if len(failures) > 0 {
			unresolved.add(r.Host, failures)
		}
		return r, err
	})
	if err != nil {
		return err
	}
	if c.Var != nil {
		for _, name := range slices.Sorted(maps.Keys(unresolved.examples)) {
			reportUnresolved(s, unresolved.examples[name].host, unresolved.examples[name].Unresolved)
		}
	}
	if unresolved.hosts > 1 || unresolved.hosts == 1 && c.Var == nil {
		s.Notice("%s", unresolved.summary())
	}
	return nil
}

// chosen returns the records that meet --where, for output that has no place for failed ones.
// If it is not nil, leftOut is told of the others.
func (c *command) chosen(s *cli.Session, stream *vars.Stream, leftOut func(*record.Record)) iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		for r, err := range stream.All() {
			var isChosen bool
			if err == nil {
				isChosen, err = c.chooses(s, stream, r)
			}
			if err != nil || isChosen {
				if !yield(r, err) {
					return
				}
			} else if leftOut != nil {
				leftOut(r)
			}
		}
	}
}

func (c *command) chooses(s *cli.Session, stream *vars.Stream, r *record.Record) (bool, error) {
	defer s.RaiseForRecord(r)
	if r.HasFailed() {
		s.Notice("%s: left out, because an earlier stage reports it as %s", r.Host, r.Status)
		return false, nil
	}
	holds, failure, err := stream.Where(r, c.Where)
	if failure != nil {
		reportUnresolved(s, r.Host, *failure)
	}
	return holds, err
}

// reportUnresolved names each failure on stderr.
func reportUnresolved(s *cli.Session, host string, failures ...vars.Unresolved) {
	for _, failure := range failures {
		subject := failure.Name
		if host != "" {
			subject = host + ": " + subject
		}
		place, cause := diag.Split(failure.Err)
		if place.File != "" {
			subject = place.String() + ": " + subject
		}
		s.Report(diag.WithHint(fmt.Errorf("%s: %s", subject, cause), diag.Hint(failure.Err)))
	}
}

// unresolvedCount sums up what is unresolved, for one closing line.
type unresolvedCount struct {
	sync.Mutex
	examples map[string]example // by variable
	hosts    int
}

// example is a variable's failure on the host that sorts first.
type example struct {
	host string
	vars.Unresolved
}

func (t *unresolvedCount) add(host string, failures []vars.Unresolved) {
	t.Lock()
	defer t.Unlock()
	t.hosts++
	for _, failure := range failures {
		if known, found := t.examples[failure.Name]; !found || host < known.host {
			t.examples[failure.Name] = example{host, failure}
		}
	}
}

func (t *unresolvedCount) summary() string {
	const shown = 3
	names := slices.Sorted(maps.Keys(t.examples))
	if len(names) > shown {
		names = append(names[:shown], "...")
	}
	return fmt.Sprintf("%s unresolved on %s (%s); the errors field says why",
		cli.Counted(len(t.examples), "variable"), cli.Counted(t.hosts, "host"), strings.Join(names, ", "))
}
