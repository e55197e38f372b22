package play

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/play/internal/taskrun"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// step is a task in progress on some hosts.
type step struct {
	*batch
	task *playbook.Task
	frame
	vars    *scope.Task
	heading heading

	runOnce  bool
	fatal    bool // any_errors_fatal
	throttle int
}

// runTask runs a task on hosts, all of which are ready.
func (b *batch) runTask(t *playbook.Task, hosts []*member, f frame) {
	s := &step{batch: b, task: t, frame: f, vars: b.taskVariables(t)}
	if t.Action == "meta" {
		s.meta(hosts)
		return
	}
	if hosts = s.audience(hosts); len(hosts) == 0 || b.abort(s.begin(hosts[0])) {
		return
	}
	if s.runOnce || s.isForAllHosts() {
		hosts = hosts[:1]
	}
	results := s.execute(hosts)
	if t.IsInclude() {
		s.include(hosts, results)
		return
	}
	s.spread(hosts, results)
}

// audience leaves out the hosts whose facts need not be gathered.
func (s *step) audience(hosts []*member) []*member {
	if !s.task.Gathers {
		return hosts
	}
	isSmart := s.loader.Gathering == "smart" && !s.play.Keywords.Has("gather_facts")
	return filter(hosts, func(m *member) bool { return s.gathers && (!isSmart || !s.world.HasFacts(m.Host)) })
}

func (s *step) isForAllHosts() bool {
	return s.strategy == "linear" && (s.task.Action == "add_host" || s.task.Action == "pause")
}

// begin reads the keywords that steer all hosts, as the first of them sees these, and names the task.
func (s *step) begin(first *member) error {
	variables, err := s.world.Scope(first.Host, s.vars)
	if err != nil {
		s.name(nil)
		return nil // the task will fail each host that it holds for
	}
	k := playbook.Reader{Keywords: s.task.Keywords, Scope: variables}
	s.runOnce, s.fatal, s.throttle = k.Bool("run_once", false), k.Bool("any_errors_fatal", false), k.Int("throttle", 0)
	if s.task.Action == "group_by" {
		s.throttle = 1 // so that a group lists its hosts in the play's order
	}
	if s.strategy != "linear" && (s.runOnce || s.fatal) {
		s.warn(s.task.Place, "run_once and any_errors_fatal have no effect under the "+s.strategy+" strategy")
		s.runOnce, s.fatal = false, false
	}
	s.name(variables)
	return k.Err
}

func (s *step) name(variables *scope.Scope) {
	s.heading = heading{"TASK", s.task.Title(variables)}
	if s.flushing {
		s.heading.kind = "HANDLER"
	}
	if s.strategy == "linear" {
		s.announce(s.heading)
	}
}

// execute runs the task and reports each result as it comes. A host that was not run has none.
func (s *step) execute(hosts []*member) []*taskrun.Result {
	results := make([]*taskrun.Result, len(hosts))
	if s.Expect != nil && s.task.Loop == nil && !s.task.IsInclude() {
		s.Expect(len(hosts)) // the others give an unknown number of results
	}
	atOnce, gate := s.Forks, s.gate()
	if gate != nil {
		atOnce = min(atOnce, cap(gate))
	}
	s.inParallel(len(hosts), atOnce, func(i int) {
		if gate != nil {
			gate <- struct{}{}
			defer func() { <-gate }()
		}
		results[i] = s.runOn(hosts[i])
	})
	for i, result := range results {
		if result != nil && s.throttle != 1 {
			s.teach(hosts[i], result)
		}
	}
	return results
}

// gate returns what limits a throttled task, which under the free strategy many steps share.
func (s *step) gate() chan struct{} {
	if s.throttle <= 0 {
		return nil
	}
	place := s.task.Place.String()
	if cap(s.throttles[place]) != s.throttle {
		s.throttles[place] = make(chan struct{}, s.throttle)
	}
	return s.throttles[place]
}

// runOn is called without the lock.
func (s *step) runOn(m *member) *taskrun.Result {
	s.slots <- struct{}{}
	defer func() { <-s.slots }()
	s.mu.Lock()
	isReady := len(s.ready([]*member{m})) > 0
	s.mu.Unlock()
	if !isReady {
		return nil
	}
	result := s.runner.Run(s.ctx, taskrun.Assignment{
		Task: s.task, Title: s.heading.name, Host: m.Host, Vars: s.vars, Rescued: s.rescues,
		Check: s.options.Vars.Check || m.input != nil && m.input.Check,
		Item:  func(item *taskrun.Result) { s.reportItem(m, item) },
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.account(m, result)
	if s.throttle == 1 {
		s.teach(m, result) // one at a time, each host sees what the one before it set
	}
	return result
}

func (s *step) teach(m *member, result *taskrun.Result) {
	pupils := []string{m.Host}
	if s.runOnce {
		pupils = namesOf(filter(s.members, func(m *member) bool { return !m.unreachable }))
	}
	result.Teach(s.world, pupils)
	for _, name := range result.Added {
		if !s.isListed(name) {
			s.all = value.NewList(append(s.all.Items, name)...)
			s.hostsChanged()
		}
	}
}

// isListed reports whether ansible_play_hosts_all has a host, and notes that it will from now on.
// Ansible lists every added host there, whether the play's pattern matches it or not.
func (p *playRun) isListed(name string) bool {
	if p.listed == nil {
		p.listed = map[string]bool{}
		for _, name := range p.all.Items {
			p.listed[value.Str(name)] = true
		}
	}
	defer func() { p.listed[name] = true }()
	return p.listed[name]
}

func namesOf(hosts []*member) []string {
	names := make([]string, len(hosts))
	for i, m := range hosts {
		names[i] = m.Host
	}
	return names
}

// spread passes a failure on to the whole batch, where the task's or the play's keywords say so.
func (s *step) spread(hosts []*member, results []*taskrun.Result) {
	culprits := map[*member]bool{}
	for i, result := range results {
		if result != nil && result.Status.IsFailure() && !result.Ignored {
			culprits[hosts[i]] = true
		}
	}
	if len(culprits) > 0 && (s.fatal || s.runOnce || s.isForAllHosts()) {
		// Ansible fails the other hosts twice, so they miss the next section of the task's own block.
		failsTwice := s.runOnce && s.task.Caught && results[0].Status == record.Failed
		for _, m := range s.members {
			if culprits[m] || m.unreachable || m.ended {
				continue
			}
			if m.faults++; failsTwice {
				m.faults++
			}
			s.giveUp(m)
		}
	}
	if s.strategy == "linear" && s.exceeded() && !s.isBatchOver {
		s.warn(s.play.Place, "more hosts have failed than max_fail_percentage allows, so the run ends")
		s.isBatchOver = true
		for _, m := range s.members {
			s.giveUp(m)
		}
	}
}
