package play

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
)

// meta carries out a meta task, which the recap does not count.
func (s *step) meta(hosts []*member) {
	request := s.task.Meta()
	switch request {
	case "noop":
	case "flush_handlers":
		s.flush(s.consenting(hosts), s.frame)
	case "end_host", "end_role", "reset_connection":
		for _, m := range s.consenting(hosts) {
			s.metaForHost(request, m)
		}
	case "refresh_inventory":
		s.abort(s.world.Refresh())
	default:
		if len(s.consenting(hosts[:1])) > 0 {
			s.metaForAll(request)
		}
	}
}

// consenting returns the hosts for which the task's conditions hold.
func (s *step) consenting(hosts []*member) (consenting []*member) {
	if !s.task.Keywords.Has("when") {
		return hosts
	}
	for _, m := range hosts {
		variables, err := s.world.Scope(m.Host, s.vars)
		if s.abort(err) {
			return nil
		}
		k := playbook.Reader{Keywords: s.task.Keywords, Scope: variables}
		holds, _, err := k.Holds("when")
		if s.abort(err) {
			return nil
		}
		if holds {
			consenting = append(consenting, m)
		}
	}
	return consenting
}

func (s *step) metaForHost(request string, m *member) {
	switch request {
	case "end_host":
		m.ended = true
		s.leave(m)
	case "end_role":
		m.leaving = true
	case "reset_connection":
		s.Executor.Reset(m.Host)
	}
}

// metaForAll does what the first host to reach the task decides for the whole batch.
func (s *step) metaForAll(request string) {
	switch request {
	case "end_play":
		s.isBatchOver, s.isPlayOver = true, true
	case "end_batch":
		s.isBatchOver = true
	case "clear_facts":
		for _, m := range s.members {
			s.world.ClearFacts(m.Host)
		}
	case "clear_host_errors":
		for _, m := range s.members {
			// A host that failed is back for the next play; one that was unreachable, or that is
			// in an always section, at once.
			m.pardons++
			m.ended = m.ended || m.faults > 0
			m.faults, m.failed, m.unreachable = 0, false, false
		}
		s.lost = 0
		s.hostsChanged()
	}
}
