package callback

import (
	"cmp"
	"context"
	"fmt"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/play/internal/taskrun"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// handlers serve callback.py and managers.py in fleetpipe_plugins.
func (c *Callbacks) handlers() map[string]plugin.Handler {
	return map[string]plugin.Handler{
		"print": c.print, "failure": c.failure, "task": c.task, "tasks": c.tasks,
		"host": c.host, "match": c.match, "variables": c.variables, "extra_vars": c.extraVars,
	}
}

func (c *Callbacks) print(_ context.Context, request *value.Dict) (any, error) {
	text := string(value.Field[value.Bytes](request, "text"))
	if c.Screen.Print == nil {
		c.World.Bridge.Log.Info("a callback plugin printed", "text", text)
	} else {
		c.printErr = cmp.Or(c.printErr, c.Screen.Print(text, value.Field[bool](request, "stderr")))
	}
	return nil, nil
}

func (c *Callbacks) failure(_ context.Context, request *value.Dict) (any, error) {
	cause := plugin.ErrorOf(value.Field[*value.Dict](request, "error"))
	cause.Message = c.call.Conceal(cause.Message)
	err := fmt.Errorf("the callback plugin %s %s: %w", value.Field[string](request, "plugin"), value.Field[string](request, "consequence"), cause)
	if cause.Type == "" {
		err = cause.Place.Wrap(err)
	}
	c.warn(err)
	return nil, nil
}

// task is that of the current event.
func (c *Callbacks) task(context.Context, *value.Dict) (any, error) {
	return c.describeTask(c.Task(c.event.Task.ID), c.event.Task.Handler), nil
}

// tasks are those of the current play, but for what includes bring in.
func (c *Callbacks) tasks(context.Context, *value.Dict) (any, error) {
	tasks := playbook.Tasks(c.Plays[c.play.ID-1].Steps())
	return value.ListOf(each.Map(tasks, func(t *playbook.Task) any { return c.describeTask(t, false) })), nil
}

// describeTask gives the arguments as they were written, so they give away no secret.
func (c *Callbacks) describeTask(task *playbook.Task, isHandler bool) any {
	description := taskrun.Describe(task, isHandler)
	keywords := value.Field[*value.Dict](description, "keywords")
	for name, flag := range map[string]bool{"check_mode": c.World.Check, "diff": c.World.Diff} {
		if !task.Keywords.Has(name) {
			keywords.Set(name, flag)
		}
	}
	return value.MapLeaves(description, func(leaf any) any {
		if _, isSealed := leaf.(value.Sealed); isSealed {
			return scope.Mask
		}
		return leaf
	})
}

func (c *Callbacks) host(_ context.Context, request *value.Dict) (any, error) {
	s, err := c.World.Scope(value.Field[string](request, "name"), nil)
	if err != nil {
		return value.NewList("", value.NewList()), nil //nolint:nilerr // the host's tasks report it
	}
	address := access.Variables{Lookup: s.Setting}.Address()
	if s.UsedSecret() {
		address = scope.Mask
	}
	groups, _, err := s.Get("group_names")
	return value.NewList(address, groups), err
}

func (c *Callbacks) match(_ context.Context, request *value.Dict) (any, error) {
	names, err := c.World.Match(value.Field[string](request, "pattern"))
	return value.ListOf(names), err
}

// variables returns a copy of the definitions, since a callback keeps them from one event to the next.
func (c *Callbacks) variables(_ context.Context, request *value.Dict) (any, error) {
	var ofPlay scope.TaskVars
	if value.Field[bool](request, "in_play") && c.play != nil {
		play := c.Plays[c.play.ID-1]
		ofPlay = play.Variables(play.Public)
	}
	s, err := c.World.Scope(value.Field[string](request, "host"), &ofPlay)
	if err != nil {
		return nil, err
	}
	vars, all := scope.Lend(s), &value.Dict{}
	for _, name := range s.Names() {
		variable, _ := vars.Definition(name)
		if _, isScope := variable.Value.(jinja.Scope); !isScope { // Python adds hostvars and vars
			c.call.Secret = c.call.Secret || variable.Secret
			all.Set(name, jinja.Plain(variable.Value))
		}
	}
	return all, nil
}

func (c *Callbacks) extraVars(context.Context, *value.Dict) (any, error) {
	all := &value.Dict{}
	for _, layer := range c.World.Extra {
		c.call.Secret = c.call.Secret || layer.Secret
		all.Update(layer.Vars)
	}
	return all, nil
}
