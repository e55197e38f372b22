package play

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// isOver reports whether nothing further may start.
func (r *run) isOver() bool {
	return r.stopped || r.err != nil || r.interrupted()
}

// abortFor ends the run if err is not nil, and reports whether it did. The hosts could not finish their task.
func (r *run) abortFor(hosts []*batchHost, err error) bool {
	for _, h := range hosts {
		h.cutShort = h.cutShort || err != nil
	}
	return r.abort(err)
}

// leaveUnfinished notes that hosts still had tasks when the run ended. If a signal or a flag ended it, each
// also gets a failed result. If the playbook did, they get none, so that results and recap stay Ansible's.
func (p *runningPlay) leaveUnfinished(names []string) {
	var cause string
	switch {
	case p.run.interrupted():
		cause = "the run was interrupted"
	case p.run.tooManyDown:
		cause = "more hosts have failed than --max-fail allows"
	}
	for _, name := range names {
		h := p.run.host(name)
		if h.isDown() {
			continue
		}
		h.unfinished = true
		if cause != "" {
			h.failed = true
			outcome := record.Failure(cause + ", so the remaining tasks were not run")
			outcome.Result.Set("not_run", true)
			p.report(h, nil, &record.Record{Outcome: outcome})
		}
	}
}

// skip leaves unfinished the hosts of a play that cannot start.
func (p *runningPlay) skip() {
	r := p.run
	if r.startAt != "" && !startsIn(p.source, r.startAt) {
		return
	}
	r.startAt = ""
	k, err := p.reader()
	if err == nil && len(playbook.Tasks(p.source.Steps())) == 0 && !k.Bool("gather_facts", true) {
		return
	}
	var names []string
	if err == nil {
		p.about.Name = p.source.Title(k.Scope)
		_, names, err = r.playbook.hostsOf(k)
	}
	if err == nil {
		p.leaveUnfinished(names)
		return
	}
	// Its pattern needs variables that the run has not set, so it may be for any host.
	names, _ = r.world.Match("all")
	names, _ = r.playbook.limited(names) // with an invalid limit no host was to run
	for _, name := range names {
		h := r.host(name)
		h.unfinished = h.unfinished || !h.isDown()
	}
}
