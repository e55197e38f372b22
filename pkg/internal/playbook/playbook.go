// Package playbook turns plays, roles and task files into trees of steps.
//
// Everything that can be known before a run is settled here: imports are expanded, keywords are
// checked and inherited, modules are found, and tasks that the tags leave out are dropped.
// Includes are expanded by the same code while the play runs, and a lenient loader uses it to find
// the roles whose variables a play has.
package playbook

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Step is a [*Task] or a [*Block].
type Step interface {
	isStep()
}

// Block is a list of steps, with what follows when one of them fails.
type Block struct {
	Steps, Rescue, Always []Step
	// Role is set if the steps are a role's own tasks.
	Role *RoleUse
}

// RoleUse tells apart the uses of a role, which runs once a play unless they differ.
type RoleUse struct {
	Key     string
	Repeats bool
}

func (*Task) isStep()  {}
func (*Block) isStep() {}

// Additions are what loading a role gives to the whole play.
type Additions struct {
	// Handlers has one list for each file, in the order of loading.
	Handlers [][]*Task
	// Public lists the roles whose variables every task sees.
	Public []*Role
	// Named lists the roles that role_names shows, which need not be public.
	Named []*Role
}

// Context is what a task takes from the play, roles, includes and blocks around it.
type Context struct {
	Keywords Keywords

	vars        []*scope.Layer // of blocks, imports and the task
	params      []*scope.Layer // of includes
	roles       []*Role        // outermost first; the last is the task's own
	includers   []*Role        // the roles whose tasks included or imported this one
	dirs        []string       // of the task's file, then of the files that led to it
	collections []string
	handlers    bool // the tasks are handlers, or were included by one
	inBlock     bool // a block of the task's own file holds it
	opensRole   bool // the task's file is where its role was entered
	depth       int
	// Caught says that the innermost block of the same file has a rescue or always section to come.
	Caught bool
}

// Role returns the role that the task belongs to, or nil.
func (c *Context) Role() *Role {
	if len(c.roles) == 0 {
		return nil
	}
	return c.roles[len(c.roles)-1]
}

// Variables adds the context's definitions to those of its play.
func (c *Context) Variables(play scope.TaskVars) *scope.TaskVars {
	t := play
	if role := c.Role(); role != nil {
		t = role.Enter(t, c.roles[:len(c.roles)-1]...)
	}
	t.Vars = slices.Concat(t.Vars, c.vars)
	t.Params = slices.Concat(t.Params, c.params)
	if len(c.dirs) > 0 && !slices.Contains(t.SearchPath, c.dirs[0]) {
		t.SearchPath = with(t.SearchPath, c.dirs[0])
	}
	if len(c.includers) > 0 {
		t.Magic = with(t.Magic, parentRoles(c.includers))
	}
	return &t
}

func parentRoles(includers []*Role) *value.Dict {
	names, paths := value.NewList(), value.NewList()
	for _, role := range slices.Backward(includers) {
		names.Items = append(names.Items, role.FullName())
		paths.Items = append(paths.Items, role.Path)
	}
	return value.DictOf("ansible_parent_role_names", names, "ansible_parent_role_paths", paths)
}

// inside returns the context below a block, task or other entry.
func (c Context) inside(m mapping) Context {
	c.Keywords = c.Keywords.with(m)
	if layer := scope.LayerOf(m.document, value.Field[*value.Dict](m.Dict, "vars")); layer != nil {
		c.vars = with(c.vars, layer)
	}
	if m.Has("collections") {
		c.setCollections(m)
	}
	return c
}

// setCollections replaces the inherited list. A collection's playbook needs no prefix for its content.
func (c *Context) setCollections(m mapping) {
	c.collections = pyvalue.StrsAt(m.Dict, "collections")
	if own := content.CollectionOf(c.dirs[len(c.dirs)-1]); own != "" && !slices.Contains(c.collections, own) {
		c.collections = slices.Insert(c.collections, 0, own)
	}
}

// Tasks returns every task of steps, in the order written.
func Tasks(steps []Step) (tasks []*Task) {
	for _, step := range steps {
		switch step := step.(type) {
		case *Task:
			tasks = append(tasks, step)
		case *Block:
			tasks = append(tasks, Tasks(slices.Concat(step.Steps, step.Rescue, step.Always))...)
		}
	}
	return tasks
}

// with appends without touching what the slice shares with others.
func with[T any](list []T, more ...T) []T {
	return append(slices.Clip(list), more...)
}
