package runcli

import (
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

var statuses = []record.Status{record.OK, record.Changed, record.Skipped, record.Failed, record.Unreachable}

// Tally counts one host's results.
type Tally struct {
	Host                                                        string
	OK, Changed, Unreachable, Failed, Skipped, Rescued, Ignored int
	// Status, if set, is how the host ended, whatever the counts say.
	Status record.Status
}

// status is the worst that happened to the host.
func (t Tally) status() record.Status {
	switch {
	case t.Status != "":
		return t.Status
	case t.Unreachable > 0:
		return record.Unreachable
	case t.Failed > 0:
		return record.Failed
	case t.Changed > 0:
		return record.Changed
	case t.OK == 0 && t.Skipped > 0:
		return record.Skipped
	}
	return record.OK
}

type recap struct {
	tallies []Tally
	index   map[string]int
	isGiven bool // by the program, rather than counted here
}

func (r *recap) count(result *record.Record) {
	if r.isGiven {
		return
	}
	i, known := r.index[result.Host]
	if !known {
		if r.index == nil {
			r.index = map[string]int{}
		}
		i = len(r.tallies)
		r.index[result.Host] = i
		r.tallies = append(r.tallies, Tally{Host: result.Host})
	}
	switch t := &r.tallies[i]; result.Status {
	case record.OK:
		t.OK++
	case record.Changed:
		t.Changed++
	case record.Skipped:
		t.Skipped++
	case record.Failed:
		t.Failed++
	case record.Unreachable:
		t.Unreachable++
	}
}

// hosts returns those whose worst status is the given one.
func (r *recap) hosts(status record.Status) []string {
	var hosts []string
	for _, t := range r.tallies {
		if t.status() == status {
			hosts = append(hosts, t.Host)
		}
	}
	return hosts
}

func (r *recap) exitStatus() cli.ExitStatus {
	switch {
	case len(r.hosts(record.Unreachable)) > 0:
		return cli.ExitUnreachable
	case len(r.hosts(record.Failed)) > 0:
		return cli.ExitFailed
	}
	return 0
}

func (r *recap) retryList() string {
	var list strings.Builder
	for _, host := range slices.Sorted(slices.Values(append(r.hosts(record.Failed), r.hosts(record.Unreachable)...))) {
		list.WriteString(host + "\n")
	}
	return list.String()
}
