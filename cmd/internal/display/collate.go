package display

import (
	"slices"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// collation gathers results that are alike, in the order of their first arrival.
type collation struct {
	groups []*group
	// index has a group for each time that one host gave the same result, so that none names a host twice.
	index map[string][]*group
	given map[hostIn]int
}

type group struct {
	first *record.Record
	hosts []string
}

type hostIn struct {
	first *group
	host  string
}

func (c *collation) add(f format, r *record.Record) {
	if c.index == nil {
		c.index, c.given = map[string][]*group{}, map[hostIn]int{}
	}
	plain := *r
	plain.Result, plain.Started = withoutVolatile(r.Result), time.Time{}
	plain.SetDetails(plain.Details)
	key := f.key(&plain)
	var turn int
	if c.index[key] != nil {
		turn = c.given[hostIn{c.index[key][0], r.Host}]
	}
	if turn == len(c.index[key]) {
		c.groups = append(c.groups, &group{first: &plain})
		c.index[key] = append(c.index[key], c.groups[len(c.groups)-1])
	}
	c.index[key][turn].hosts = append(c.index[key][turn].hosts, r.Host)
	c.given[hostIn{c.index[key][0], r.Host}]++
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

// withoutVolatile drops the fields in which any two runs differ: a command's times, and the paths of
// an upload and of a backup.
func withoutVolatile(result *value.Dict) *value.Dict {
	volatile := []string{"backup_file"}
	switch {
	case result.Has("cmd"):
		volatile = append(volatile, "start", "end", "delta")
	case result.Has("checksum"), result.Has("extract_results"):
		volatile = append(volatile, "src", "extract_results")
	case value.Field[string](result, "backup") != "": // lineinfile's name for it
		volatile = append(volatile, "backup")
	}
	rest := result.Filter(func(name string, _ any) bool { return !slices.Contains(volatile, name) })
	if items, isList := value.Items(value.Field[any](result, "results")); isList {
		rest.Set("results", value.ListOf(each.Map(items, func(item any) any {
			if itemResult, ok := item.(*value.Dict); ok {
				return withoutVolatile(itemResult)
			}
			return item
		})))
	}
	return rest
}
