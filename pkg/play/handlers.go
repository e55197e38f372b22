package play

import (
	"maps"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// handlers are those of a batch, which grow as roles are included.
type handlers struct {
	files   [][]*playbook.Task
	inOrder []*playbook.Task
	// index gives the handlers that a notification wakes. It is nil when it must be made again.
	index map[string][]*playbook.Task
}

func (h *handlers) add(files [][]*playbook.Task) {
	for _, file := range files {
		if len(file) > 0 {
			h.files, h.inOrder, h.index = append(h.files, file), append(h.inOrder, file...), nil
		}
	}
}

// wakes returns the handlers for a notification: one by its name, and all that listen for it.
func (b *batch) wakes(notification string) []*playbook.Task {
	if b.handlers.index == nil {
		b.handlers.index = b.indexHandlers()
	}
	return b.handlers.index[notification]
}

// claim is a handler's wish to be woken. Of equal claims by named handlers, one counts.
type claim struct {
	notification string
	listener     string // the handler's name, if it only listens for the notification
}

// indexHandlers prefers the file that was loaded last, and within it the first handler.
func (b *batch) indexHandlers() map[string][]*playbook.Task {
	index, taken := map[string][]*playbook.Task{}, map[claim]bool{}
	for _, file := range slices.Backward(b.handlers.files) {
		for _, handler := range file {
			name := b.handlerName(handler)
			for _, c := range claims(handler, name) {
				if name == "" || !taken[c] {
					index[c.notification] = append(index[c.notification], handler)
				}
				taken[c] = taken[c] || name != ""
			}
		}
	}
	return index
}

func claims(handler *playbook.Task, name string) (all []claim) {
	for _, spelling := range spellings(handler, name) {
		all = append(all, claim{notification: spelling})
	}
	for _, topic := range handler.Keywords.Definitions("listen") {
		for _, spelling := range spellings(handler, value.Str(playbook.AsWritten(topic))) {
			all = append(all, claim{spelling, name})
		}
	}
	return all
}

// handlerName renders a name without any host's variables, since all hosts share it.
func (b *batch) handlerName(handler *playbook.Task) string {
	if name := handler.Name(nil); !value.HoldsJinja(name) {
		return name
	}
	variables, _ := b.world.Scope("", b.taskVariables(handler)) // without one, the name stays as written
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
// so that a role which is included meanwhile has its say.
func (s *step) notify(m *member, notifications []string) error {
	for _, notification := range notifications {
		if len(s.wakes(notification)) == 0 {
			if err := s.missingHandler(notification); err != nil {
				return err
			}
		}
		if !slices.Contains(m.notified, notification) {
			m.notified = append(m.notified, notification)
		}
	}
	if s.flushing {
		s.resolve(m)
	}
	return nil
}

func (s *step) missingHandler(notification string) error {
	err := s.task.Place.Errorf("no handler is named %q or listens for it", notification)
	setting := ansiblecfg.Defaults("error_on_missing_handler", "ANSIBLE_ERROR_ON_MISSING_HANDLER", "true")
	if isError, badSetting := s.options.Vars.Config.Bool(setting); !isError && badSetting == nil {
		s.world.Files().Warn(err.Error())
		return nil
	}
	return diag.WithHint(err, spell.Suggest(notification, slices.Collect(maps.Keys(s.handlers.index))))
}

func (b *batch) resolve(m *member) {
	for _, notification := range m.notified {
		if m.pending == nil {
			m.pending = map[*playbook.Task]bool{}
		}
		for _, handler := range b.wakes(notification) {
			m.pending[handler] = true
		}
	}
	m.notified = nil
}

// flush runs the handlers that hosts have notified, in the order in which they were loaded.
// One that is notified after its turn waits for the next flush.
func (b *batch) flush(hosts []*member, f frame) {
	hosts = filter(hosts, func(m *member) bool { return len(m.notified)+len(m.pending) > 0 })
	hosts = b.ready(hosts)
	for _, m := range hosts {
		b.resolve(m)
	}
	f.flushing = true
	for i := 0; len(hosts) > 0 && i < len(b.handlers.inOrder); i++ {
		handler := b.handlers.inOrder[i]
		waiting := b.ready(filter(hosts, func(m *member) bool { return m.pending[handler] }))
		for _, m := range waiting {
			delete(m.pending, handler)
		}
		if len(waiting) > 0 {
			b.runTask(handler, waiting, f)
		}
	}
}
