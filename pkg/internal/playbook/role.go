package playbook

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/argspec"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// entryPoint says which files of a role to use, and how.
type entryPoint struct {
	tasksFrom, handlersFrom string
	repeats, validates      bool
	// includeKey sets the uses by include_role and import_role apart from all others.
	includeKey string
}

func (x *expander) includeRole(t *Task, args *value.Dict, c Context, loop *value.Dict) ([]Step, error) {
	options := argspec.Read(args)
	ref := &roleRef{
		name:         value.Str(firstOf(args, "name", "role")),
		place:        t.Place,
		defaultsFrom: options.Text("defaults_from", ""),
		varsFrom:     options.Text("vars_from", ""),
	}
	use := entryPoint{
		tasksFrom:    options.Text("tasks_from", ""),
		handlersFrom: options.Text("handlers_from", ""),
		repeats:      options.Bool("allow_duplicates", true),
		validates:    options.Bool("rolespec_validate", true),
		includeKey:   fingerprint(args.Filter(isFromOption), t.include.vars, loop),
	}
	public := options.Bool("public", x.publicIncludes || playaction.IsImport(t.Action) && !x.privateRoles)
	rescuable := options.Bool("rescuable", true)
	if options.Err != nil {
		return nil, t.Place.Wrap(options.Err)
	}
	role, err := x.findRole(ref, c, nil)
	if err == nil && args.Has("rescuable") { // without it a missing file ends the run, as in ansible-core 2.20
		_, noTasks := role.file("tasks", use.tasksFrom)
		_, noHandlers := role.file("handlers", use.handlersFrom)
		err = cmp.Or(noTasks, noHandlers)
	}
	if err != nil && rescuable {
		err = notFound{err}
	}
	if err != nil {
		return nil, err
	}
	if len(x.Named) >= maxRoles {
		return nil, t.Place.Errorf("the play has more roles than the limit of %d", maxRoles)
	}
	x.Named = append(x.Named, role)
	if public {
		x.Public = append(x.Public, role)
	}
	if parent := c.Role(); parent != nil {
		c.includers = with(c.includers, parent)
	}
	return x.role(role, use, c)
}

func isFromOption(name string, _ any) bool {
	return slices.Contains([]string{"defaults_from", "handlers_from", "tasks_from", "vars_from"}, name)
}

// mainSteps loads each role by its main entry point.
func (x *expander) mainSteps(roles []*Role, c Context) ([]Step, error) {
	return each.TryConcat(roles, func(role *Role) ([]Step, error) {
		return x.role(role, entryPoint{repeats: role.allowDuplicates, validates: true}, c)
	})
}

// role returns the steps of a role's dependencies and then its own, and adds their handlers.
func (x *expander) role(role *Role, use entryPoint, outer Context) ([]Step, error) {
	x.world.Content.AddDir(role.Path)
	given := mapping{Dict: role.ref.keywords, place: role.ref.place}
	if err := cmp.Or(x.count(given.place), x.check(given, onRole, nil)); err != nil {
		return nil, err
	}
	c := outer
	c.Keywords = c.Keywords.with(given)
	c.roles = with(c.roles, role)
	c.collections = role.collections

	steps, err := x.mainSteps(role.dependencies, c)
	if err != nil {
		return nil, err
	}
	own, err := x.roleTasks(role, use, c)
	if err != nil {
		return nil, err
	}
	c.handlers = true
	handlers, err := x.roleFile(role, "handlers", use.handlersFrom, c)
	x.Handlers = append(x.Handlers, Tasks(handlers))
	return append(steps, &Block{Steps: own, Role: &RoleUse{Key: roleKey(role, use), Repeats: use.repeats}}), err
}

func (x *expander) roleTasks(role *Role, use entryPoint, c Context) (steps []Step, err error) {
	if use.validates && !x.lenient() {
		if steps, err = x.roleValidation(role, cmp.Or(use.tasksFrom, "main"), c); err != nil {
			return nil, err
		}
	}
	tasks, err := x.roleFile(role, "tasks", use.tasksFrom, c)
	return append(steps, tasks...), err
}

func (x *expander) roleFile(role *Role, dir, from string, c Context) ([]Step, error) {
	path, err := role.file(dir, from)
	if err != nil || path == "" {
		return nil, role.ref.place.WrapUnplaced(err)
	}
	c.opensRole = true
	return x.file(path, c, role.ref.place)
}

// roleKey is equal for the uses of a role that count as one.
func roleKey(role *Role, use entryPoint) string {
	when, _ := role.ref.keywords.Get("when")
	tags, _ := role.ref.keywords.Get("tags")
	conditions := value.DictOf("when", value.ListOf(pyvalue.AsList(when)), "tags", value.ListOf(pyvalue.AsList(tags)))
	return role.Name + role.Path + use.includeKey + fingerprint(varsOf(role.ref.params), varsOf(role.ref.vars), conditions)
}

func varsOf(layer *scope.Layer) *value.Dict {
	if layer == nil {
		return nil
	}
	return layer.Vars
}

// fingerprint is equal for mappings that were written alike, in whatever order.
func fingerprint(dicts ...*value.Dict) string {
	var parts []string
	for i, dict := range dicts {
		for name, v := range dict.All() {
			parts = append(parts, fmt.Sprint(i, name, "=", value.Repr(scope.AsWritten(v))))
		}
	}
	slices.Sort(parts)
	return fmt.Sprintf("%q", parts)
}
