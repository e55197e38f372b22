package display

import (
	"slices"
	"time"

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
	plain.Result, plain.Started = withoutChance(r.Result), time.Time{}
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

// withoutChance drops the fields in which any two runs differ: a command's times, and the paths of
// an upload and of a backup.
func withoutChance(result *value.Dict) *value.Dict {
	byChance := []string{"backup_file"}
	switch {
	case result.Has("cmd"):
		byChance = append(byChance, "start", "end", "delta")
	case result.Has("checksum"), result.Has("extract_results"):
		byChance = append(byChance, "src", "extract_results")
	case value.Field[string](result, "backup") != "": // lineinfile's name for it
		byChance = append(byChance, "backup")
	}
	rest := result.Filter(func(name string, _ any) bool { return !slices.Contains(byChance, name) })
	if items, isList := value.Items(value.Field[any](result, "results")); isList {
		items = slices.Clone(items)
		for i, item := range items {
			if itemResult, ok := item.(*value.Dict); ok {
				items[i] = withoutChance(itemResult)
			}
		}
		rest.Set("results", value.NewList(items...))
	}
	return rest
}
