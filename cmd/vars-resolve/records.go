package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

// printRecords is the stage of a pipeline: host records in, host records out.
func (c *command) printRecords(s *cli.Session, stream *vars.Stream) error {
	unresolved := tally{names: map[string]bool{}}
	err := s.Map(stream.All(), func(r *record.Record) (*record.Record, error) {
		if hasEnded(r) {
			return r, nil
		}
		failures, err := stream.Resolve(r, c.listing())
		if len(failures) == 0 {
			return r, err
		}
		if c.Var != nil {
			report(s, r, failures...)
		} else {
			unresolved.add(failures)
		}
		if c.demands() {
			r.Status, r.Result = record.Failed, value.DictOf("failed", true, "msg", lacking(failures))
		}
		return r, nil
	})
	if err == nil && unresolved.hosts > 0 {
		s.Notice("%s", unresolved.summary())
	}
	return err
}

func hasEnded(r *record.Record) bool {
	return r.Status == record.Failed || r.Status == record.Unreachable
}

func lacking(failures []vars.Unresolved) string {
	first := fmt.Sprintf("%s is unresolved: %v", failures[0].Name, failures[0].Err)
	if len(failures) == 1 {
		return first
	}
	return fmt.Sprintf("%s (and %d more: see errors)", first, len(failures)-1)
}

// report names each failure on stderr.
func report(s *cli.Session, r *record.Record, failures ...vars.Unresolved) {
	for _, failure := range failures {
		subject, cause := failure.Name, failure.Err.Error()
		if r.Host != "" {
			subject = r.Host + ": " + subject
		}
		if place, placed := diag.PlaceOf(failure.Err); placed {
			if rest, leads := strings.CutPrefix(cause, place.String()+": "); leads {
				subject, cause = place.String()+": "+subject, rest
			}
		}
		var hint []any
		if text := diag.Hint(failure.Err); text != "" {
			hint = []any{"hint", text}
		}
		s.Log.Error(subject+": "+cause, hint...)
	}
}

// tally counts what is unresolved, for one closing line.
type tally struct {
	sync.Mutex
	names map[string]bool
	hosts int
}

func (t *tally) add(failures []vars.Unresolved) {
	t.Lock()
	defer t.Unlock()
	t.hosts++
	for _, failure := range failures {
		t.names[failure.Name] = true
	}
}

func (t *tally) summary() string {
	const shown = 3
	names := slices.Sorted(maps.Keys(t.names))
	if len(names) > shown {
		names = append(names[:shown], "...")
	}
	return fmt.Sprintf("%s unresolved on %s (%s); the errors field says why",
		counted(len(t.names), "variable"), counted(t.hosts, "host"), strings.Join(names, ", "))
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
