package taskrun

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/payload"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Modules answers the playbook loader's questions about modules, with tasks that can then be built.
type Modules struct {
	Builder *payload.Builder
}

// Prepare implements [playbook.Modules].
func (m Modules) Prepare(call playbook.Call) (playbook.Prepared, error) {
	task, err := m.Builder.Prepare(payload.Call{
		Module: call.Module, Args: call.Args, BaseArgs: call.BaseArgs, Collections: call.Collections, File: call.File, Line: call.Line,
	})
	if err != nil {
		return nil, err
	}
	return preparedCall{task}, nil
}

// TaskOf returns the buildable form of a task, whose module may depend on the host.
func (m Modules) TaskOf(t *playbook.Task, s *scope.Scope) (*payload.Task, error) {
	prepared, err := t.Call(m, s)
	call, _ := prepared.(preparedCall)
	return call.Task, err
}

type preparedCall struct{ *payload.Task }

func (c preparedCall) RenderArgs(s *scope.Scope) (*value.Dict, error) {
	return c.Args(payload.Run{Scope: s})
}
