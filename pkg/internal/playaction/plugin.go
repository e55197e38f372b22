package playaction

import "github.com/fleetpipe/fleetpipe/pkg/value"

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
