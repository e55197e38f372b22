package play

import (
	"cmp"
	"errors"
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/play/internal/taskrun"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// party is the hosts that asked an include for the same thing, and go through it together.
type party struct {
	playbook.Inclusion
	hosts   []*member
	results []*taskrun.Result
	asked   []taskrun.Inclusion
	steps   []playbook.Step
}

// include loads all that the hosts asked for, and then runs each in turn.
func (s *step) include(hosts []*member, results []*taskrun.Result) {
	parties := formParties(hosts, results)
	for _, p := range parties {
		if s.abort(s.load(p)) {
			return
		}
	}
	s.spread(hosts, results)
	for _, p := range parties {
		s.steps(p.steps, p.hosts, s.frame)
	}
}

// formParties sorts hosts into parties. A host that asks for the same thing twice is in two.
func formParties(hosts []*member, results []*taskrun.Result) (parties []*party) {
	byKey := map[string][]*party{}
	for i, result := range results {
		if result == nil || result.Status.IsFailure() {
			continue
		}
		joined := map[string]int{}
		for _, inclusion := range result.Inclusions {
			key := inclusion.Key
			if joined[key] == len(byKey[key]) {
				parties = append(parties, &party{Inclusion: inclusion.Inclusion})
				byKey[key] = append(byKey[key], parties[len(parties)-1])
			}
			p := byKey[key][joined[key]]
			p.hosts, p.results = append(p.hosts, hosts[i]), append(p.results, result)
			p.asked = append(p.asked, inclusion)
			joined[key]++
		}
	}
	return parties
}

// load reads a party's steps. What is missing fails its hosts; what is invalid is an error.
func (s *step) load(p *party) error {
	steps, added, err := s.loader.Include(s.play, s.task, p.Inclusion, s.public)
	if err != nil && !errors.Is(err, playbook.ErrNotFound) {
		return err
	}
	p.steps = steps
	s.handlers.add(added.Handlers)
	if len(added.Named) > 0 {
		s.public, s.named, s.base = slices.Concat(s.public, added.Public), slices.Concat(s.named, added.Named), nil
	}
	for i, m := range p.hosts {
		shown := p.asked[i].Loaded(s.task, err)
		if err != nil {
			p.results[i].Status = record.Failed
			m.Failed++ // even if a rescue follows, as in Ansible
			s.failOnce(m, shown.Result)
		} else {
			m.OK++
		}
		r := s.recordOf(m, shown)
		r.SetDetails(record.Details{Delegate: r.Delegate, At: r.At, Hint: r.Hint}) // a missing file is never rescued in the counts
		r.Task = cmp.Or(s.task.TitleOf(p.Inclusion), r.Task)
		s.report(r)
	}
	return nil
}

func (s *step) failOnce(m *member, result *value.Dict) {
	if m.faults > 0 {
		return
	}
	s.fail(m)
	if s.rescues {
		s.world.Register(m.Host, value.DictOf("ansible_failed_task", s.task.AsWritten(nil, nil), "ansible_failed_result", result), false)
	}
}
