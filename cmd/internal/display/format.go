package display

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// format is a form of output.
type format interface {
	// result prints a result; if hosts is not nil, on behalf of them all.
	result(r *record.Record, hosts []string) error
	// key is equal for results that would be printed alike, but for their hosts.
	key(r *record.Record) string
	heading(h heading) error
	recap(recaps []event.Recap) error
}

type jsonFormat struct{ session *cli.Session }

func (f jsonFormat) result(r *record.Record, hosts []string) error {
	if hosts != nil {
		r = &record.Record{Host: hosts[0], Play: r.Play, Task: r.Task, Module: r.Module, Outcome: r.Outcome, Details: r.Details, Extra: r.Extra.Clone()}
		r.Result = withoutTimes(r.Result)
		r.Extra.Set("hosts", value.ListOf(hosts))
	}
	object, err := r.Dict()
	if err != nil {
		return err
	}
	return f.session.WriteValue(object, value.JSONStyle{}) // the exit status follows the recap, not each result
}

func (jsonFormat) key(r *record.Record) string {
	return value.Repr(value.Tuple{r.Play, r.Task, string(r.Status), withoutTimes(r.Result), r.Extra.Clone()})
}

func (jsonFormat) heading(heading) error     { return nil }
func (jsonFormat) recap([]event.Recap) error { return nil }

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

func (c *collation) add(key string, r *record.Record) {
	if c.index == nil {
		c.index = map[string]*group{}
	}
	if c.index[key] == nil {
		c.index[key] = &group{first: r}
		c.groups = append(c.groups, c.index[key])
	}
	c.index[key].hosts = append(c.index[key].hosts, r.Host)
}

func (c *collation) flush(f format) error {
	groups := c.groups
	*c = collation{}
	for _, g := range groups {
		slices.Sort(g.hosts)
		if err := f.result(g.first, g.hosts); err != nil {
			return err
		}
	}
	return nil
}
