package play

import (
	"cmp"
	"errors"
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/play/internal/taskrun"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// includeGroup is the hosts that asked an include for the same thing, and go through it together.
type includeGroup struct {
	hosts []*batchHost
	// For each of the hosts: what it asked for, and the result of its whole task.
	inclusions []taskrun.Inclusion
	results    []*taskrun.Result
	steps      []playbook.Step
}

// include loads all that the hosts asked for, and then runs each in turn.
func (t *runningTask) include(results []*taskrun.Result) {
	groups := groupInclusions(t.hosts, results)
	for _, g := range groups {
		if t.abort(t.load(g)) {
			return
		}
	}
	t.applyFailureLimits(results)
	for _, g := range groups {
		t.batch.runSteps(g.steps, g.hosts, t.within)
	}
}

// groupInclusions sorts hosts into groups. A host that asks for the same thing twice is in two.
func groupInclusions(hosts []*batchHost, results []*taskrun.Result) (groups []*includeGroup) {
	byKey := map[string][]*includeGroup{}
	for i, result := range results {
		if result == nil || result.Status.IsFailure() {
			continue
		}
		joined := map[string]int{}
		for _, inclusion := range result.Inclusions {
			key := inclusion.Key
			if joined[key] == len(byKey[key]) {
				groups = append(groups, &includeGroup{})
				byKey[key] = append(byKey[key], groups[len(groups)-1])
			}
			g := byKey[key][joined[key]]
			g.hosts, g.inclusions, g.results = append(g.hosts, hosts[i]), append(g.inclusions, inclusion), append(g.results, result)
			joined[key]++
		}
	}
	return groups
}

// load reads a group's steps. What is missing fails its hosts; what is invalid is an error.
func (t *runningTask) load(g *includeGroup) error {
	b, wanted := t.batch, g.inclusions[0].Inclusion
	steps, added, err := t.run.playbook.loader.Include(t.play.source, t.task, wanted, b.publicRoles)
	if err != nil && !errors.Is(err, playbook.ErrNotFound) {
		return g.inclusions[0].MaskError(err)
	}
	g.steps = steps
	b.handlers.add(added.Handlers)
	if len(added.Named) > 0 {
		b.publicRoles, b.namedRoles, b.base = slices.Concat(b.publicRoles, added.Public), slices.Concat(b.namedRoles, added.Named), nil
	}
	for i, h := range g.hosts {
		loaded := g.inclusions[i].Loaded(t.task, err)
		if err != nil {
			g.results[i].Status = record.Failed
			if h.failures == 0 {
				t.fail(h, t.task.AsWritten(nil, nil), loaded.Result, wanted.Secret)
			}
		}
		r := t.recordOf(loaded)
		r.Task, r.Rescued = cmp.Or(t.task.TitleOf(wanted), r.Task), false // as in Ansible, it counts as failed even if a rescue follows
		t.play.report(h.host, t.about, r)
	}
	return nil
}
