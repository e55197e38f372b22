package playbook

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/argspec"
	"github.com/fleetpipe/fleetpipe/pkg/internal/project"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// roleEntry says which parts of a role to use.
type roleEntry struct {
	tasksFrom, handlersFrom string
	repeats, validates      bool
	// origin sets the uses of include_role and import_role apart from all others.
	origin string
}

func plainEntry(role *project.Role) roleEntry {
	return roleEntry{repeats: role.AllowDuplicates, validates: true}
}

func (x *expander) findRole(ref *project.RoleRef, c Context) (*project.Role, error) {
	s, err := x.scope(c)
	if err != nil {
		return nil, err
	}
	return x.Project.Role(ref, project.Search{Dir: x.play.Dir, Collections: c.collections, Parent: c.Role(), Scope: s})
}

func (x *expander) includeRole(t *Task, args *value.Dict, c Context, loop *value.Dict) ([]Step, error) {
	options := argspec.Read(args)
	ref := &project.RoleRef{
		Name:         value.Str(firstOf(args, "name", "role")),
		Place:        t.Place,
		DefaultsFrom: options.Text("defaults_from", ""),
		VarsFrom:     options.Text("vars_from", ""),
	}
	use := roleEntry{
		tasksFrom:    options.Text("tasks_from", ""),
		handlersFrom: options.Text("handlers_from", ""),
		repeats:      options.Bool("allow_duplicates", true),
		validates:    options.Bool("rolespec_validate", true),
		origin:       fingerprint(args.Filter(isFromOption), t.include.vars, loop),
	}
	public := options.Bool("public", isImport(t.Action) && !x.privateRoles)
	if options.Err != nil {
		return nil, t.Place.Wrap(options.Err)
	}
	role, err := x.findRole(ref, c)
	if err != nil {
		return nil, notFound{err}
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

// role returns the steps of a role's dependencies and then its own, and adds their handlers.
func (x *expander) role(role *project.Role, use roleEntry, outer Context) ([]Step, error) {
	x.World.Content.AddDir(role.Path)
	given := entry{Dict: role.Ref.Keywords, place: role.Ref.Place}
	if err := given.check(onRole, nil); err != nil {
		return nil, err
	}
	c := outer
	c.Keywords = c.Keywords.with(given)
	c.roles = with(c.roles, role)
	c.collections = role.Collections

	var steps []Step
	for _, dependency := range role.Dependencies {
		loaded, err := x.role(dependency, plainEntry(dependency), c)
		if err != nil {
			return nil, err
		}
		steps = append(steps, loaded...)
	}
	own, err := x.roleTasks(role, use, c)
	if err != nil {
		return nil, err
	}
	c.handlers = true
	handlers, err := x.roleFile(role, "handlers", use.handlersFrom, c)
	x.Handlers = append(x.Handlers, flatten(handlers))
	return append(steps, &Block{Steps: own, Role: &RoleUse{Key: roleKey(role, use), Repeats: use.repeats}}), err
}

func (x *expander) roleTasks(role *project.Role, use roleEntry, c Context) (steps []Step, err error) {
	if use.validates {
		if steps, err = x.roleValidation(role, cmp.Or(use.tasksFrom, "main"), c); err != nil {
			return nil, err
		}
	}
	tasks, err := x.roleFile(role, "tasks", use.tasksFrom, c)
	return append(steps, tasks...), err
}

func (x *expander) roleFile(role *project.Role, folder, from string, c Context) ([]Step, error) {
	path, err := role.File(folder, from)
	if err != nil || path == "" {
		return nil, placed(role.Ref.Place, err)
	}
	c.opensRole = true
	return x.file(path, c, role.Ref.Place)
}

// roleKey is equal for the uses of a role that count as one.
func roleKey(role *project.Role, use roleEntry) string {
	when, _ := role.Ref.Keywords.Get("when")
	tags, _ := role.Ref.Keywords.Get("tags")
	conditions := value.DictOf("when", value.ListOf(listOf(when)), "tags", value.ListOf(listOf(tags)))
	return role.Name + role.Path + use.origin + fingerprint(varsOf(role.Ref.Params), varsOf(role.Ref.Vars), conditions)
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
			parts = append(parts, fmt.Sprint(i, name, "=", value.Repr(AsWritten(v))))
		}
	}
	slices.Sort(parts)
	return fmt.Sprintf("%q", parts)
}

// roleValidation returns the task that checks a role's arguments, if the role describes them.
func (x *expander) roleValidation(role *project.Role, entryPoint string, c Context) ([]Step, error) {
	meta := role.Meta
	if path, err := role.File("meta", "argument_specs"); err == nil {
		document, err := x.World.Files().Document(path)
		if err != nil {
			return nil, err
		}
		meta, _ = document.Value.(*value.Dict)
	}
	spec := value.Field[*value.Dict](value.Field[*value.Dict](meta, "argument_specs"), entryPoint)
	if spec.Len() == 0 {
		return nil, nil
	}
	name := fmt.Sprintf("Validating arguments against arg spec '%s'", entryPoint)
	if summary, _ := spec.Get("short_description"); value.Truthy(summary) {
		name += " - " + source(summary)
	}
	about := value.DictOf("type", "role", "name", role.Name, "argument_spec_name", entryPoint, "path", role.Path)
	return x.validation(name, spec, varsOf(role.Ref.Params), about, role.Ref.Place, c)
}

func (x *expander) validation(name string, spec, provided, about *value.Dict, at diag.Place, c Context) ([]Step, error) {
	args := value.DictOf(
		"argument_spec", value.Field[*value.Dict](spec, "options").Clone(),
		"provided_arguments", provided.Clone(),
		"validate_args_context", about,
	)
	task := value.DictOf("name", name, "ansible.builtin.validate_argument_spec", args, "tags", "always")
	return x.step(entry{Dict: task, place: at}, c)
}
