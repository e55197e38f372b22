package callback

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Tell is an [event.Sink]. Its only error is that of printing.
func (c *Callbacks) Tell(e event.Event) error {
	if c.worker == nil {
		return nil
	}
	c.event = e
	switch {
	case e.Kind == event.PlayStarted:
		c.startPlay(e.Play, len(e.Hosts) > 0)
	case e.Kind == event.RunEnded:
		recaps := value.NewDict(len(e.Recaps))
		for _, r := range e.Recaps {
			recaps.Set(r.Host, value.NewList(r.OK, r.Changed, r.Unreachable, r.Failed, r.Skipped, r.Rescued, r.Ignored))
		}
		c.send("run_ended", "recaps", recaps)
	case e.Task == nil: // Ansible has no event for it
	case e.Kind == event.TaskStarted:
		c.sendOfTask("hosts", value.ListOf(e.Hosts), "is_handler", e.Task.Handler)
	case e.Kind == event.Retrying:
		c.sendOfTask("host", e.Hosts[0], "left", e.RetriesLeft)
	case e.Kind == event.Result:
		r, fields := e.Record, e.Record.Result.Clone()
		if r.Item != nil {
			fields.Set("_ansible_item_label", cmp.Or(r.Item.Label, r.Item.Value))
		}
		if fields.Has("exception") { // ours holds no traceback
			fields.Set("exception", value.DictOf("at", r.At, "hint", r.Hint))
		}
		c.sendOfTask("host", r.Host, "status", string(r.Status), "fields", fields, "delegate", r.Delegate, "ignored", r.Ignored)
	}
	return c.printErr
}

func (c *Callbacks) send(kind string, fields ...any) {
	c.do("event", value.DictOf(append(fields, "kind", kind)...))
}

func (c *Callbacks) sendOfTask(fields ...any) {
	task := c.event.Task
	c.send(string(c.event.Kind), append(fields, "number", task.ID, "name", strings.TrimPrefix(task.Name, task.Role+" : "))...)
}

func (c *Callbacks) startPlay(play *event.Play, hasHosts bool) {
	previous := c.play
	c.play = play
	if previous == nil || previous.Playbook != play.Playbook {
		plays := value.NewList()
		for _, p := range c.Plays {
			if p.Playbook == play.Playbook {
				plays.Items = append(plays.Items, c.describePlay(p, p.Title(nil)))
			}
		}
		c.send("playbook_started", "file", play.Playbook, "plays", plays)
	}
	description := c.describePlay(c.Plays[play.ID-1], play.Name)
	value.Field[*value.Dict](description, "keywords").Set("strategy", play.Strategy)
	c.send("play_started", "description", description, "is_new", previous == nil || previous.ID != play.ID, "has_hosts", hasHosts)
}

// shownKeywords are those of a play that hold no tasks and no variables.
var shownKeywords = []string{
	"any_errors_fatal", "become", "become_method", "become_user", "check_mode", "connection", "diff", "force_handlers",
	"gather_facts", "max_fail_percentage", "no_log", "order", "port", "remote_user", "serial", "strategy",
}

func (c *Callbacks) describePlay(p *playbook.Play, name string) *value.Dict {
	keywords := value.DictOf("check_mode", c.World.Check, "diff", c.World.Diff)
	keywords.Update(p.Keywords.AsWritten().Filter(func(name string, _ any) bool { return slices.Contains(shownKeywords, name) }))
	for _, name := range []string{"hosts", "tags"} {
		keywords.Set(name, scope.AsWritten(value.ListOf(p.Keywords.Definitions(name))))
	}
	keywords.Set("name", name)
	return value.DictOf("keywords", keywords, "file", p.Place.File, "line", p.Place.Line)
}
