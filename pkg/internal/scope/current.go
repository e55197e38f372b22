package scope

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const currentTask = "_task"

// SetCurrentTask says where s and its later children get _task, which has no value while describe
// returns nil. Any variable of that name wins, and no list of names has it.
func SetCurrentTask(s *Scope, describe func() *value.Dict) {
	s.stack.currentTask = func() (jinja.Variable, bool) {
		about := describe()
		return jinja.Variable{Value: about, Data: true, Secret: s.trace.usedSecret}, about != nil
	}
}
