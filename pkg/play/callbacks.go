package play

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/play/internal/callback"
)

// startCallbacks makes Ansible's callback plugins the last of the run's sinks. The caller must close them.
func (r *run) startCallbacks() *callback.Callbacks {
	p := r.playbook
	plugins := callback.Start(r.ctx, callback.Run{
		World: r.world, Screen: r.runtime.Screen, Plays: p.plays, Playbooks: p.pathOfPlay, Task: r.taskOf,
	})
	r.runtime.Sinks = append(r.runtime.Sinks, plugins.Tell)
	return plugins
}

func (r *run) taskOf(id int) *playbook.Task {
	for task, known := range r.taskIDs {
		if known == id {
			return task
		}
	}
	return nil
}
