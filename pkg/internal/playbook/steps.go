package playbook

import (
	"path/filepath"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/project"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	// maxDepth bounds includes, which may recurse on purpose.
	maxDepth = 1000
	// maxTasks bounds imports that multiply.
	maxTasks = 200_000
)

// expander loads one play, or one include of a running play.
type expander struct {
	*Loader
	play *Play
	Additions
	// earlier are the roles that were public before this load.
	earlier   []*project.Role
	running   bool // an include is being loaded
	importing []string
	tasks     int
}

// scope returns the variables that are known in a context before any host is.
func (x *expander) scope(c Context) (*scope.Scope, error) {
	return x.World.Scope("", c.Variables(x.play.Variables(slices.Concat(x.earlier, x.Public))))
}

// file loads a file of tasks.
func (x *expander) file(path string, c Context, from diag.Place) ([]Step, error) {
	if slices.Contains(x.importing, path) {
		err := from.Errorf("%s imports itself", path)
		return nil, diag.WithHint(err, "to repeat until a condition holds, use an include with when")
	}
	if c.depth++; c.depth > maxDepth {
		return nil, from.Errorf("includes are nested deeper than the limit of %d", maxDepth)
	}
	document, err := x.World.Files().Document(path)
	if err != nil {
		return nil, placed(from, err)
	}
	x.importing = append(x.importing, path)
	defer func() { x.importing = x.importing[:len(x.importing)-1] }()
	if dir := filepath.Dir(path); len(c.dirs) == 0 || c.dirs[0] != dir {
		c.dirs = slices.Concat([]string{dir}, c.dirs)
	}
	c.Caught = false
	return x.list(document.Value, document, diag.Place{File: document.File}, c)
}

// section loads the list of tasks under a key.
func (x *expander) section(e entry, key string, c Context) ([]Step, error) {
	list, _ := e.Get(key)
	return x.list(list, e.document, e.at(key), c)
}

func (x *expander) list(v any, document *yaml11.Document, at diag.Place, c Context) ([]Step, error) {
	list, isList := v.(*value.List)
	if !value.Truthy(v) {
		return nil, nil
	}
	if !isList {
		return nil, diag.WithHint(at.Errorf("tasks must be a list, not %s", describe(v)), "start each task with a dash")
	}
	var steps []Step
	for i, item := range list.Items {
		place := diag.Place{File: document.File, Line: document.ItemLine(list, i)}
		dict, isDict := item.(*value.Dict)
		if item == nil {
			continue // a dash whose task has been commented out
		}
		if !isDict {
			return nil, place.Errorf("a task must be a mapping, not %s", describe(item))
		}
		loaded, err := x.step(entry{dict, document, place}, c)
		if err != nil {
			return nil, err
		}
		steps = append(steps, loaded...)
	}
	return steps, nil
}

// step loads one entry of a list, which may come to any number of steps.
func (x *expander) step(e entry, c Context) ([]Step, error) {
	if x.tasks++; x.tasks > maxTasks {
		return nil, e.place.Errorf("the play has more tasks than the limit of %d", maxTasks)
	}
	if e.Has("block") || e.Has("rescue") || e.Has("always") {
		return x.block(e, c)
	}
	t, err := x.task(e, c)
	if err != nil {
		return nil, err
	}
	if isImport(t.Action) {
		return x.expandImport(t)
	}
	if selected, err := x.selects(t); err != nil || !selected {
		return nil, err
	}
	return []Step{t}, nil
}

func (x *expander) block(e entry, outer Context) ([]Step, error) {
	if err := e.check(onBlock, nil); err != nil {
		return nil, err
	}
	if !e.Has("block") {
		return nil, e.place.Errorf("rescue and always need a block")
	}
	var (
		b   Block
		err error
		c   = outer.inside(e)
	)
	c.Caught = hasSteps(e, "rescue") || hasSteps(e, "always")
	if b.Steps, err = x.section(e, "block", c); err != nil {
		return nil, err
	}
	c.Caught = hasSteps(e, "always")
	if b.Rescue, err = x.section(e, "rescue", c); err != nil {
		return nil, err
	}
	c.Caught = false
	if b.Always, err = x.section(e, "always", c); err != nil {
		return nil, err
	}
	if len(b.Rescue)+len(b.Always) == 0 {
		return b.Steps, nil
	}
	return []Step{&b}, nil
}

func hasSteps(block entry, section string) bool {
	list, _ := block.Get(section)
	return value.Truthy(list)
}

// flatten returns the handlers of a list, each of which is notified by itself.
func flatten(steps []Step) []*Task {
	var tasks []*Task
	Tasks(steps, func(t *Task) { tasks = append(tasks, t) })
	return tasks
}
