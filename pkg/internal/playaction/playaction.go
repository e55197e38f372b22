// Package playaction names the actions that act on a play itself, and joins the table of all actions,
// which is in package payload, to the runner that carries them out.
package playaction

import (
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Runner carries out actions for one host and one item. Each method takes the rendered arguments
// and returns the result. An error means that the action could not begin.
type Runner interface {
	AddHost(args *value.Dict) (*value.Dict, error)
	GroupBy(args *value.Dict) (*value.Dict, error)
	IncludeVars(args *value.Dict) (*value.Dict, error)
	Pause(args *value.Dict) (*value.Dict, error)
	Reboot(args *value.Dict) (*value.Dict, error)
	SetStats(args *value.Dict) (*value.Dict, error)
	ValidateArguments(args *value.Dict) (*value.Dict, error)
	WaitForConnection(args *value.Dict) (*value.Dict, error)
}

// Action says how a play treats an action.
type Action struct {
	// Run is nil for meta, imports and includes, which the loader and the scheduler carry out.
	Run func(Runner, *value.Dict) (*value.Dict, error)
	// BypassesHostLoop says that under the linear strategy the first host runs it for the whole batch.
	BypassesHostLoop bool
	// InOrder says that the hosts run it one after another.
	InOrder bool
}

// ArgumentError says that a task's arguments could not be rendered, which a play words in its own way.
type ArgumentError struct{ Cause error }

func (e ArgumentError) Error() string { return e.Cause.Error() }
func (e ArgumentError) Unwrap() error { return e.Cause }

// Plugin is the Python action plugin that carries out a task.
type Plugin struct {
	Name, File string
	Module     string // the full name that the task's own has led to
}

// Step is one thing that a plugin does on the host: a module if it names one, or else a command.
type Step struct {
	Module  string
	Args    *value.Dict
	Lenient bool // the module is to pass over arguments that it does not know

	Command string
	Input   []byte
}
