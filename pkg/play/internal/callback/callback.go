// Package callback tells a run's events to Ansible's callback plugins, as they happen.
//
// One worker holds all the plugins. The run waits for it, as Ansible's does, so their clocks are right and what they
// print stays in order. Nothing that a plugin does ends the run.
package callback

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/play/internal/taskrun"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Run is what callbacks can learn about beyond its events.
type Run struct {
	World  *scope.World
	Screen event.Screen
	Plays  []*playbook.Play // in the order of their ids
	// Task returns the task that has an id.
	Task func(id int) *playbook.Task
}

// Callbacks are the plugins of one run.
type Callbacks struct {
	Run
	ctx    context.Context
	worker *plugin.Worker // nil if no plugin is running
	call   plugin.Call    // kept, since a secret that one event gave away stays known

	event    event.Event // the one that is being told
	play     *event.Play // the latest that has started
	printErr error
}

// Start loads the callbacks that the settings and the plugin directories ask for. If there are none it starts no Python.
// The caller must call Close.
func Start(ctx context.Context, run Run) *Callbacks {
	c := &Callbacks{Run: run, ctx: ctx}
	bridge := run.World.Bridge
	chosen := choose(bridge.Content, bridge.Config, run.Screen.Yield != nil)
	if len(chosen.names()) == 0 {
		return c
	}
	var err error
	if c.worker, err = bridge.Fork(ctx); err != nil {
		c.warn(fmt.Errorf("callback plugins are not run (%s): %w", strings.Join(chosen.names(), ", "), err))
		return c
	}
	c.call.Handlers = c.handlers()
	flags := taskrun.Flags(run.World)
	playbooks := each.Map(run.Plays, func(p *playbook.Play) string { return p.Playbook })
	flags.Set("args", value.ListOf(slices.Compact(playbooks)))
	loaded, _ := c.do("start", value.DictOf(
		"stdout", chosen.stdout, "enabled", value.ListOf(chosen.enabled), "found", value.ListOf(chosen.found),
		"flags", flags, "colour", run.Screen.Colour,
	)).(*value.Dict)
	if !value.Field[bool](loaded, "any") {
		c.Close()
	} else if value.Field[bool](loaded, "stdout") {
		run.Screen.Yield(true)
	}
	return c
}

// Close lets the plugins finish, and ends their process.
func (c *Callbacks) Close() {
	c.do("finish", nil)
	c.worker.Close()
	c.worker = nil
}

// do calls a function of fleetpipe_plugins/callback.py. If that fails, the run goes on without callbacks.
func (c *Callbacks) do(function string, args *value.Dict) any {
	if c.worker == nil {
		return nil
	}
	c.call.Name, c.call.Args = "callback."+function, args
	answer, err := c.World.Bridge.DoOn(c.ctx, c.worker, &c.call)
	if err != nil {
		c.worker.Close()
		c.worker = nil
		c.warn(fmt.Errorf("callback plugins are no longer run: %w", err))
		if c.Screen.Yield != nil {
			c.Screen.Yield(false)
		}
	}
	return answer
}

func (c *Callbacks) warn(err error) {
	if hint := diag.Hint(err); hint != "" {
		c.World.Files().Warn(err.Error(), "hint", hint)
	} else {
		c.World.Files().Warn(err.Error())
	}
}
