package play

import (
	"maps"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/play/internal/taskrun"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// handlers are those of a batch, which grow as roles are included.
type handlers struct {
	files   [][]*playbook.Task
	inOrder []*playbook.Task
	// index gives the handlers that a notification reaches. It is nil when it must be made again.
	index map[string][]*playbook.Task
}

func (h *handlers) add(files [][]*playbook.Task) {
	for _, file := range files {
		if len(file) > 0 {
			h.files, h.inOrder, h.index = append(h.files, file), append(h.inOrder, file...), nil
		}
	}
}

// handlersFor returns the handlers for a notification: one by its name, and all that listen for it.
func (b *batch) handlersFor(notification string) []*playbook.Task {
	if b.handlers.index == nil {
		b.handlers.index = b.indexHandlers()
	}
	return b.handlers.index[notification]
}

// subscription ties a handler to a notification. Of equal ones by named handlers, only one counts.
type subscription struct {
	notification string
	listener     string // the handler's name, if it only listens for the notification
}

// indexHandlers prefers the file that was loaded last, and within it the first handler.
func (b *batch) indexHandlers() map[string][]*playbook.Task {
	index, taken := map[string][]*playbook.Task{}, map[subscription]bool{}
	for _, file := range slices.Backward(b.handlers.files) {
		for _, handler := range file {
			name := b.handlerName(handler)
			for _, sub := range subscriptions(handler, name) {
				if name == "" || !taken[sub] {
					index[sub.notification] = append(index[sub.notification], handler)
				}
				taken[sub] = taken[sub] || name != ""
			}
		}
	}
	return index
}

func subscriptions(handler *playbook.Task, name string) (all []subscription) {
	for _, spelling := range spellings(handler, name) {
		all = append(all, subscription{notification: spelling})
	}
	for _, topic := range handler.Keywords.Definitions("listen") {
		for _, spelling := range spellings(handler, value.Str(scope.AsWritten(topic))) {
			all = append(all, subscription{spelling, name})
		}
	}
	return all
}

// handlerName renders a name without any host's variables, since all hosts share it.
func (b *batch) handlerName(handler *playbook.Task) string {
	if name := handler.Name(nil); !value.HoldsJinja(name) {
		return name
	}
	variables, _ := b.run.world.Scope("", b.taskVariables(handler)) // without one, the name stays as written
	return handler.Name(variables)
}

// spellings returns a name alone and after that of the handler's role.
func spellings(handler *playbook.Task, name string) []string {
	role := handler.Role()
	switch {
	case name == "":
		return nil
	case role == nil:
		return []string{name}
	}
	return slices.Compact([]string{name, role.Name + " : " + name, role.FullName() + " : " + name})
}

// notify notes what a changed task asks for. Outside a flush the handlers are chosen later,
// because a role that is included meanwhile may add some.
func (t *runningTask) notify(h *batchHost, result *taskrun.Result) error {
	for _, notification := range result.Notify {
		if len(t.batch.handlersFor(notification)) == 0 {
			if err := t.missingHandler(result.Mask(notification)); err != nil {
				return err
			}
		}
		if !slices.Contains(h.notified, notification) {
			h.notified = append(h.notified, notification)
		}
	}
	if t.within.handler {
		t.batch.queueHandlers(h)
	}
	return nil
}

func (t *runningTask) missingHandler(notification string) error {
	err := t.task.Place.Errorf("no handler is named %q or listens for it", notification)
	config := t.run.playbook.options.Vars.Config
	if isError, badSetting := config.Bool(setting.Of("ERROR_ON_MISSING_HANDLER")); !isError && badSetting == nil {
		t.run.world.Files().Warn(err.Error())
		return nil
	}
	return diag.WithHint(err, spell.Suggest(notification, slices.Collect(maps.Keys(t.batch.handlers.index))))
}

func (b *batch) queueHandlers(h *batchHost) {
	for _, notification := range h.notified {
		for _, handler := range b.handlersFor(notification) {
			h.pending[handler] = true
		}
	}
	h.notified = nil
}

// flushHandlers runs the handlers that hosts have notified, in the order in which they were loaded.
// One that is notified after its turn waits for the next flush.
func (b *batch) flushHandlers(hosts []*batchHost, within enclosure) {
	hosts = each.Where(hosts, func(h *batchHost) bool { return len(h.notified)+len(h.pending) > 0 })
	hosts = b.ready(hosts)
	for _, h := range hosts {
		b.queueHandlers(h)
	}
	within.handler = true
	for i := 0; len(hosts) > 0 && i < len(b.handlers.inOrder); i++ {
		handler := b.handlers.inOrder[i]
		waiting := b.ready(each.Where(hosts, func(h *batchHost) bool { return h.pending[handler] }))
		for _, h := range waiting {
			delete(h.pending, handler)
		}
		if len(waiting) > 0 {
			b.runTask(handler, waiting, within)
		}
	}
}
