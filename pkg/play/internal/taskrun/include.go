package taskrun

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/payload"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Inclusion is a file or role that an include task asks for.
type Inclusion struct {
	playbook.Inclusion
	asked *Result // of the task, or of the item that asked
}

// include renders what an include task asks for. The scheduler does the loading.
func (c *call) include(item *value.Dict) (record.Outcome, error) {
	args, err := c.prepared.Args(payload.Run{Scope: c.run.Scope})
	if err != nil {
		return record.Outcome{}, err
	}
	wanted := playbook.Inclusion{Args: args, Loop: item, Secret: c.run.Scope.UsedSecret(), Key: value.Repr(args)}
	c.result.Inclusions = []Inclusion{{wanted, c.result}}
	result := value.DictOf("include_args", args)
	if c.Task.Action == playaction.IncludeTasks {
		result = value.DictOf("include", playbook.IncludedFile(args), "include_args", &value.Dict{})
	}
	if item == nil {
		result.Set("changed", false)
	}
	return record.OutcomeOf(result), nil
}

// MaskError returns an error from loading the inclusion without the secrets that its task drew on.
func (in Inclusion) MaskError(err error) error {
	return in.asked.masking.secrets.MaskError(err)
}

// Loaded returns the result to report once the inclusion has been loaded, or has failed to load.
func (in Inclusion) Loaded(task *playbook.Task, err error) *Result {
	loaded := &Result{Module: in.asked.Module, Delegate: in.asked.Delegate, NoLog: in.asked.NoLog, masking: in.asked.masking}
	if err != nil {
		loaded.Fail(err)
		return loaded
	}
	loaded.Outcome = record.OutcomeOf(value.DictOf("changed", false, "include_args", in.Args))
	if task.Action == playaction.IncludeTasks {
		loaded.Result.Set("include", playbook.IncludedFile(in.Args))
	}
	loaded.Result.Update(in.Loop.Filter(func(name string, _ any) bool { return name != "ansible_loop" }))
	return loaded
}
