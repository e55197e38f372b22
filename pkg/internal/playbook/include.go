package playbook

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// ErrNotFound marks a file or role that an include names and that is not there.
// It fails the hosts that asked for it, whereas one that is invalid ends the run.
var ErrNotFound = errors.New("not found")

type notFound struct{ error }

func (e notFound) Is(target error) bool { return target == ErrNotFound }
func (e notFound) Unwrap() error        { return e.error }

// importKey returns the key under which a task names import_tasks or import_role, or "".
func importKey(m mapping) string {
	for key, v := range m.All() {
		module := key
		if key == "action" {
			module, _, _ = splitAction(v, m.place)
		}
		if playaction.IsImport(fqcn.Short(module)) {
			return key
		}
	}
	return ""
}

// IsInclude reports whether the task is include_tasks or include_role.
func (t *Task) IsInclude() bool {
	return playaction.IsInclude(t.Action)
}

// include is what an include or import knows before its arguments are rendered.
type include struct {
	role  any // the role's name as written; nil for a file
	apply mapping
	vars  *value.Dict
	// below is the context of the tasks that it brings in.
	below Context
}

var roleOptions = []string{
	"allow_duplicates", "defaults_from", "handlers_from", "name", "public", "role", "rolespec_validate", "tasks_from", "vars_from",
}

// readInclude checks the options, and sets apply aside, since that is rendered task by task.
func (x *expander) readInclude(t *Task, m mapping) (err error) {
	args := mapping{t.prepared.RawArgs().Clone(), m.document, t.Place}
	t.include = &include{vars: value.Field[*value.Dict](m.Dict, "vars")}
	options, names := []string{kv.RawParams, "file"}, []string{"file", kv.RawParams}
	if t.Action == playaction.IncludeRole || t.Action == playaction.ImportRole {
		options, names = roleOptions, []string{"name", "role"}
		t.include.role = firstOf(args.Dict, names...)
	}
	if t.IsInclude() {
		options = with(options, "apply")
	}
	if t.Action == playaction.IncludeRole {
		options = with(options, "rescuable")
	}
	if err := args.only(t.Action, options); err != nil {
		return err
	}
	if firstOf(args.Dict, names...) == nil {
		return t.Place.Errorf("%s needs a %s", t.Action, names[0])
	}
	for name, v := range args.Filter(isFromOption).All() {
		if !isText(v) {
			return args.at(name).Errorf("%s must be text, not %s", name, describe(v))
		}
	}
	if t.handlers && t.include.role != nil && !x.lenient() {
		return diag.WithHint(t.Place.Errorf("a handler cannot use %s", t.Action), "include a file of tasks, or make it a task with a condition")
	}
	if t.include.apply, err = args.child("apply"); err != nil || !args.Has("apply") {
		return err
	}
	args.Delete("apply")
	t.call.Args, t.call.BaseArgs = args.Dict, nil
	t.prepared, err = x.prepare(t.call)
	return cmp.Or(err, x.check(t.include.apply, onBlock, nil))
}

func firstOf(args *value.Dict, names ...string) any {
	for _, name := range names {
		if v, _ := args.Get(name); v != nil {
			return v
		}
	}
	return nil
}

// finish works out what the tasks below inherit. An import hands down all its keywords.
// An include keeps its own to itself, and its variables become parameters.
func (in *include) finish(t *Task, m mapping, outer Context) error {
	if t.IsInclude() {
		in.below = outer.inside(in.apply)
		if in.role != nil {
			in.below.collections = t.collections // to find the role
		}
		in.below.params = with(outer.params, scope.LayerOf(m.document, in.vars))
		return nil
	}
	if t.Loop != nil {
		err := t.Loop.Terms.Place.Errorf("%s cannot loop", t.Action)
		return diag.WithHint(err, "use "+strings.Replace(t.Action, "import", "include", 1))
	}
	in.below = outer.inside(m)
	return nil
}

func (x *expander) expandImport(t *Task) ([]Step, error) {
	if args := t.prepared.RawArgs(); !value.NeedsRendering(args) {
		return x.expand(t, args, t.include.below, nil)
	}
	s, err := x.scope(t.Context)
	if err != nil {
		return nil, err
	}
	args, err := t.prepared.RenderArgs(s)
	if scope.IsUndefined(err) {
		err = diag.WithHint(err, "an import is read before the play starts, without any host's variables; an include has them")
	}
	if err != nil {
		return nil, t.Place.WrapUnplaced(err)
	}
	return x.expand(t, args, t.include.below, nil)
}

// Inclusion is what an include asks for on one host, for one item of its loop.
type Inclusion struct {
	Args *value.Dict
	// Loop holds the item and the other variables of the loop.
	Loop   *value.Dict
	Secret bool
	// Key is equal for the inclusions of a task that bring in the same steps.
	Key string
}

// Include loads what an include task asks for. Public lists the roles that are public by now.
func (l *Loader) Include(p *Play, t *Task, in Inclusion, public []*Role) ([]Step, Additions, error) {
	x := &expander{loading: l.start(), play: p, earlier: public, running: true}
	c := t.include.below
	if in.Loop.Len() > 0 {
		c.params = with(c.params, &scope.Layer{Vars: in.Loop, Secret: in.Secret})
	}
	steps, err := x.expand(t, in.Args, c, in.Loop)
	return steps, x.Additions, err
}

func (x *expander) expand(t *Task, args *value.Dict, c Context, loop *value.Dict) ([]Step, error) {
	if t.include.role != nil {
		return x.includeRole(t, args, c, loop)
	}
	path, err := x.findTasks(IncludedFile(args), c, t.IsInclude())
	if err != nil {
		return nil, t.Place.Wrap(err)
	}
	c.opensRole = false
	return x.file(path, c, t.Place)
}

// IncludedFile returns the name in the rendered arguments of include_tasks or import_tasks.
func IncludedFile(args *value.Dict) string {
	return value.Str(firstOf(args, "file", kv.RawParams))
}

// findTasks looks beside the files that led here, in the role and beside the playbook.
// Inside a role the files' own directories come last, as in Ansible, but for an import in a further file.
func (x *expander) findTasks(name string, c Context, isDynamic bool) (string, error) {
	dirs := with(c.dirs, x.play.Dir, filepath.Join(x.play.Dir, "tasks"))
	if role := c.Role(); role != nil {
		own := []string{filepath.Join(role.Path, "tasks"), role.Path}
		if c.handlers {
			own = slices.Insert(own, 0, filepath.Join(role.Path, "handlers"))
		}
		switch {
		case isDynamic:
			dirs = slices.Concat(own, []string{filepath.Join(x.play.Dir, "tasks")}, dirs)
		case c.opensRole:
			dirs = slices.Concat(own, dirs)
		default:
			dirs = slices.Concat(dirs[:1], own, dirs[1:])
		}
	}
	if path := scope.FirstFile(name, dirs...); path != "" {
		return path, nil
	}
	err := notFound{fmt.Errorf("there is no task file %s", name)}
	return "", diag.WithHint(err, "a relative name starts at "+c.dirs[0])
}

// TitleOf returns the title of an unnamed include_role once its role is known, and otherwise "".
func (t *Task) TitleOf(in Inclusion) string {
	if t.name != nil || t.include.role == nil {
		return ""
	}
	return t.Module + " : " + value.Str(firstOf(in.Args, "name", "role"))
}
