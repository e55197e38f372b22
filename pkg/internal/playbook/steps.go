package playbook

import (
	"path/filepath"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Limits on includes, which may recurse on purpose, and on imports, which may multiply.
const (
	maxDepth         = 1000
	maxRoles         = 10_000    // listed or imported by one play
	maxPlayTasks     = 200_000   // blocks, imports and roles count too
	maxPlaybookTasks = 1_000_000 // of all plays
)

// expander loads one play, or one include of a running play.
type expander struct {
	*loading
	play *Play
	Additions
	// earlier are the roles that were public before this load.
	earlier   []*Role
	running   bool // an include is being loaded
	importing []string
	playTasks int
}

// count notes one more task, block, import or role.
func (x *expander) count(at diag.Place) error {
	x.playTasks++
	x.tasks++
	switch {
	case x.playTasks > maxPlayTasks:
		return at.Errorf("the play has more tasks than the limit of %d", maxPlayTasks)
	case x.tasks > maxPlaybookTasks:
		return at.Errorf("the playbook has more tasks than the limit of %d", maxPlaybookTasks)
	}
	return nil
}

// scope returns the variables that are known in a context before any host is.
func (x *expander) scope(c Context) (*scope.Scope, error) {
	return x.world.Scope("", c.Variables(x.play.Variables(slices.Concat(x.earlier, x.Public))))
}

// file loads a file of tasks.
func (x *expander) file(path string, c Context, from diag.Place) ([]Step, error) {
	if slices.Contains(x.importing, path) {
		err := from.Errorf("%s imports itself", path)
		return nil, diag.WithHint(err, "to repeat until a condition holds, use an include with when")
	}
	c.depth++
	if c.depth > maxDepth {
		return nil, from.Errorf("includes are nested deeper than the limit of %d", maxDepth)
	}
	document, err := x.document(path)
	if err != nil {
		return nil, from.WrapUnplaced(err)
	}
	x.importing = append(x.importing, path)
	defer func() { x.importing = x.importing[:len(x.importing)-1] }()
	if dir := filepath.Dir(path); c.dirs[0] != dir {
		c.dirs = slices.Concat([]string{dir}, c.dirs)
	}
	c.Caught, c.inBlock = false, false
	return x.list(document.Value, document, diag.Place{File: document.File}, c)
}

// section loads the list of tasks under a key.
func (x *expander) section(m mapping, key string, c Context) ([]Step, error) {
	return x.list(m.field(key), m.document, m.at(key), c)
}

func (x *expander) list(v any, document *yaml11.Document, at diag.Place, c Context) ([]Step, error) {
	if _, isList := v.(*value.List); !isList && value.Truthy(v) && !x.lenient() {
		return nil, diag.WithHint(at.Errorf("tasks must be a list, not %s", describe(v)), "start each task with a dash")
	}
	return each.TryConcat(itemsOf(document, v), func(item Setting) ([]Step, error) {
		dict, isDict := item.Value.(*value.Dict)
		switch {
		case item.Value == nil:
			return nil, nil // a dash whose task has been commented out
		case !isDict && !x.lenient():
			return nil, item.Place.Errorf("a task must be a mapping, not %s", describe(item.Value))
		}
		return x.step(mapping{dict, document, item.Place}, c)
	})
}

// step loads one entry of a list, which may come to any number of steps.
func (x *expander) step(m mapping, c Context) ([]Step, error) {
	if err := x.count(m.place); err != nil {
		return nil, err
	}
	if m.Has("block") || m.Has("rescue") || m.Has("always") {
		return x.block(m, c)
	}
	if x.lenient() && importKey(m) == "" {
		return nil, nil
	}
	t, err := x.task(m, c)
	if err != nil {
		return nil, err
	}
	if playaction.IsImport(t.Action) {
		return x.expandImport(t)
	}
	if selected, err := x.selects(t); err != nil || !selected {
		return nil, err
	}
	return []Step{t}, nil
}

func (x *expander) block(m mapping, outer Context) (_ []Step, err error) {
	if err := x.check(m, onBlock, nil); err != nil {
		return nil, err
	}
	body, hasRescue, hasAlways := m.field("block"), value.Truthy(m.field("rescue")), value.Truthy(m.field("always"))
	if (body == nil || !value.Truthy(body) && (hasRescue || hasAlways)) && !x.lenient() {
		return nil, m.place.Errorf("rescue and always need a block, and a block needs a list of tasks")
	}
	if outer.handlers && outer.inBlock && !x.lenient() {
		return nil, m.place.Errorf("among handlers, a block cannot hold another block")
	}
	b, c := &Block{}, outer.inside(m)
	c.inBlock, c.Caught = true, hasRescue || hasAlways
	if b.Steps, err = x.section(m, "block", c); err != nil {
		return nil, err
	}
	c.Caught = hasAlways
	if b.Rescue, err = x.section(m, "rescue", c); err != nil {
		return nil, err
	}
	c.Caught = false
	if b.Always, err = x.section(m, "always", c); err != nil {
		return nil, err
	}
	if len(b.Rescue)+len(b.Always) == 0 {
		return b.Steps, nil
	}
	if c.handlers {
		x.world.Files().Warn(m.place.Errorf("as in Ansible, a block among handlers never runs its rescue or always section").Error())
		return b.Steps, nil
	}
	return []Step{b}, nil
}
