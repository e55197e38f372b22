package play

import (
	"fmt"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyre"
)

// sectionsToRun returns the batch's sections, less what lies before --start-at-task.
// It reports false for a play that lies wholly before it.
func (b *batch) sectionsToRun() (sections [3][]playbook.Step, reached bool) {
	if b.run.startAt == "" {
		return b.play.source.Sections, true
	}
	for i, section := range b.play.source.Sections {
		if reached {
			sections[i] = section
		} else {
			sections[i], reached = stepsFrom(section, b.run.startAt)
		}
	}
	if reached {
		b.run.startAt = ""
	}
	return sections, reached
}

func startsIn(play *playbook.Play, pattern string) bool {
	_, found := stepsFrom(play.Steps(), pattern)
	return found
}

// stepsFrom returns the steps from the first task that matches, which keeps the blocks around it.
func stepsFrom(steps []playbook.Step, pattern string) ([]playbook.Step, bool) {
	for i, step := range steps {
		switch step := step.(type) {
		case *playbook.Task:
			if matches(pattern, step.Name(nil)) || matches(pattern, step.Title(nil)) {
				return steps[i:], true
			}
		case *playbook.Block:
			rest := *step
			var found bool
			rest.Steps, found = stepsFrom(step.Steps, pattern)
			if !found {
				rest.Rescue = nil
				rest.Always, found = stepsFrom(step.Always, pattern)
			}
			if found {
				return slices.Concat([]playbook.Step{&rest}, steps[i+1:]), true
			}
		}
	}
	return nil, false
}

func matches(pattern, name string) bool {
	glob, err := pyre.Glob(pattern)
	if err != nil || pattern == name {
		return pattern == name
	}
	matched, _ := glob(name) // only a regular expression can run too long
	return matched
}

func (p *Playbook) checkStart() error {
	pattern := p.options.StartAtTask
	if pattern == "" || slices.ContainsFunc(p.plays, func(play *playbook.Play) bool { return startsIn(play, pattern) }) {
		return nil
	}
	err := fmt.Errorf("no task matches %q", pattern)
	return diag.WithHint(err, "--list-tasks shows the names; a run cannot start inside an include")
}
