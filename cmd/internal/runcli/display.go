package runcli

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// display is a form of output. Where quiet is set, nothing is to be printed unless a result is.
type display interface {
	// result prints a result; if hosts is not nil, on behalf of them all.
	result(r *record.Record, hosts []string) error
	// likeness is equal for results that would be printed alike, but for their hosts.
	likeness(r *record.Record) string
	header(kind, name string, quiet bool) error
	recap(counts *recap, quiet bool) error
}

type jsonDisplay struct{ session *cli.Session }

func (d jsonDisplay) result(r *record.Record, hosts []string) error {
	if hosts != nil {
		r = &record.Record{Host: hosts[0], Play: r.Play, Task: r.Task, Module: r.Module, Outcome: r.Outcome, Extra: r.Extra.Clone()}
		r.Result = withoutTimes(r.Result)
		r.Extra.Set("hosts", value.ListOf(hosts))
	}
	return d.session.Write(r)
}

func (jsonDisplay) likeness(r *record.Record) string {
	return value.Repr(value.Tuple{r.Play, r.Task, string(r.Status), withoutTimes(r.Result), r.Extra.Clone()})
}

func (jsonDisplay) header(string, string, bool) error { return nil }
func (jsonDisplay) recap(*recap, bool) error          { return nil }

// withoutTimes drops the fields in which any two runs of a command differ.
func withoutTimes(result *value.Dict) *value.Dict {
	return result.Filter(func(name string, _ any) bool {
		return !result.Has("cmd") || !slices.Contains([]string{"start", "end", "delta"}, name)
	})
}

// collation gathers results that are alike, in the order of their first arrival.
type collation struct {
	groups []*group
	index  map[string]*group
}

type group struct {
	first *record.Record
	hosts []string
}

func (c *collation) add(likeness string, r *record.Record) {
	if c.index == nil {
		c.index = map[string]*group{}
	}
	if c.index[likeness] == nil {
		c.index[likeness] = &group{first: r}
		c.groups = append(c.groups, c.index[likeness])
	}
	c.index[likeness].hosts = append(c.index[likeness].hosts, r.Host)
}

func (c *collation) flush(d display) error {
	groups := c.groups
	*c = collation{}
	for _, g := range groups {
		slices.Sort(g.hosts)
		if err := d.result(g.first, g.hosts); err != nil {
			return err
		}
	}
	return nil
}
