package runreport

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// maxSlowHosts bounds the hosts that the timing report lists.
const maxSlowHosts = 10

func (r *run) timing() *value.Dict {
	oneLine := strings.NewReplacer("\n", `\n`).Replace
	tasks := r.listed()
	slices.SortStableFunc(tasks, func(a, b *task) int { return cmp.Compare(b.slowest().duration, a.slowest().duration) })
	hosts := slices.SortedFunc(maps.Keys(r.spent), func(a, b string) int { return cmp.Or(cmp.Compare(r.spent[b], r.spent[a]), cmp.Compare(a, b)) })
	return value.DictOf(
		"summary", r.summary(),
		"tasks", list(tasks, func(t *task) *value.Dict {
			name := t.title()
			if t.play != "" {
				name = t.play + " / " + name
			}
			return value.DictOf("name", oneLine(name), "hosts", len(t.results), "median", brief(t.median()),
				"slowest", brief(t.slowest().duration), "host", oneLine(t.slowest().host))
		}),
		"hosts", list(hosts[:min(len(hosts), maxSlowHosts)], func(host string) *value.Dict {
			return value.DictOf("name", oneLine(host), "time", brief(r.spent[host]))
		}),
	)
}

func (r *run) summary() string {
	text := cli.Counted(len(r.tasks), "task") + " on " + cli.Counted(len(r.spent), "host")
	if r.began.IsZero() { // records may lack started_at
		return text
	}
	return text + " in " + brief(r.end.Sub(r.began))
}

func (t *task) median() time.Duration {
	sorted := slices.SortedFunc(slices.Values(t.results), func(a, b result) int { return cmp.Compare(a.duration, b.duration) })
	return (sorted[len(sorted)/2].duration + sorted[(len(sorted)-1)/2].duration) / 2
}

// brief gives a time as exactly as a person wants it.
func brief(d time.Duration) string {
	if d >= time.Minute {
		return d.Round(time.Second).String()
	}
	return fmt.Sprintf("%.2fs", d.Seconds())
}
