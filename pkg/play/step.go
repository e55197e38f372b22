package play

import (
	"fmt"
	"strings"
)

// isConfirmed asks whether to run the task, if the run goes step by step. Just Enter skips it, as in Ansible.
func (t *runningTask) isConfirmed() bool {
	r := t.run
	if r.runtime.Step == nil || t.batch.continues {
		return true
	}
	about := "TASK [" + t.about.Name + "]"
	if t.about.Handler {
		about = "HANDLER [" + t.about.Name + "]"
	}
	if !t.play.isLinear() {
		about += " on " + t.hosts[0].name
	}
	answer, err := r.runtime.Step(fmt.Sprintf("Run %s? (N)o, (y)es, or (c)ontinue without asking: ", about), false)
	if err != nil && r.interrupted() {
		t.batch.ready(t.hosts) // which notes that they had work left
		return false
	}
	if t.abort(err) {
		return false
	}
	switch strings.ToLower(strings.TrimSpace(answer)) {
	case "c", "continue":
		t.batch.continues = true
		return true
	case "y", "yes":
		return true
	}
	for _, h := range t.hosts {
		if t.about.Handler {
			h.pending[t.task] = true // the next flush asks again
		}
	}
	return false
}
