package project

import (
	"path/filepath"
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/boolean"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// PublicRoles returns the roles whose variables a play's first task sees: those that it lists, the
// added ones, which are public whatever the settings say, and then those that any static task imports.
// It looks at nothing else in the tasks, so a play that could not be run still has its variables.
func (l *Loader) PublicRoles(p *Play, added []*RoleRef, variables *scope.Scope) ([]*Role, error) {
	private, err := l.config.Bool(ansiblecfg.Defaults("private_role_vars", "ANSIBLE_PRIVATE_ROLE_VARS", "false"))
	if err != nil {
		return nil, err
	}
	scan := &importScan{Loader: l, private: private, seen: map[string]bool{}}
	from := Search{Dir: p.Dir, Collections: p.Collections, Scope: variables}
	var listed []*Role
	for i, ref := range slices.Concat(p.Roles, added) {
		role, err := l.Role(ref, from)
		if err == nil {
			err = scan.role(role, "", from)
		}
		if err != nil {
			return nil, err
		}
		if !private || i >= len(p.Roles) {
			listed = append(listed, role)
			from.Scope = withDefaults(from.Scope, slices.Concat(role.ExportedDefaults(), role.ExportedVars()))
		}
	}
	for _, section := range []string{"handlers", "pre_tasks", "post_tasks", "tasks"} {
		tasks, _ := p.Raw.Get(section)
		if err := scan.tasks(p.Lines, tasks, from); err != nil {
			return nil, err
		}
	}
	return append(listed, scan.imported...), nil
}

// importScan follows blocks, import_tasks and import_role.
type importScan struct {
	*Loader
	private  bool
	seen     map[string]bool // task files
	imported []*Role
}

func (s *importScan) role(role *Role, tasksFrom string, from Search) error {
	for _, dependency := range role.Dependencies {
		if err := s.role(dependency, "", from); err != nil {
			return err
		}
	}
	path, err := role.File("tasks", tasksFrom)
	if path == "" {
		return err
	}
	from.Parent, from.Collections = role, role.Collections
	return s.file(path, from)
}

func (s *importScan) file(path string, from Search) error {
	if s.seen[path] {
		return nil
	}
	s.seen[path] = true
	document, err := s.files.Document(path)
	if err != nil {
		return err
	}
	return s.tasks(document, document.Value, from)
}

func (s *importScan) tasks(document *yaml11.Document, list any, from Search) error {
	for _, item := range itemsOf(document, list) {
		fields, _ := item.value.(*value.Dict)
		if err := s.task(entry{document, fields, item.place}, from); err != nil {
			return err
		}
	}
	return nil
}

func (s *importScan) task(e entry, from Search) error {
	for _, section := range []string{"block", "rescue", "always"} {
		tasks, _ := e.fields.Get(section)
		if err := s.tasks(e.document, tasks, from); err != nil {
			return err
		}
	}
	if args, found := e.builtin("import_role"); found {
		return s.importRole(e, args, from)
	}
	if args, found := e.builtin("import_tasks"); found {
		return s.importTasks(e, args, from)
	}
	return nil
}

func (s *importScan) importTasks(e entry, args any, from Search) error {
	if options, isDict := args.(*value.Dict); isDict {
		args, _ = options.Get("file")
	}
	name, err := e.staticName(args, from)
	if err != nil {
		return err
	}
	folders := []string{filepath.Dir(e.document.File), from.Dir}
	if from.Parent != nil {
		folders = slices.Insert(folders, 1, filepath.Join(from.Parent.Path, "tasks"), from.Parent.Path)
	}
	path := scope.FirstFile(name, folders...)
	if path == "" {
		return e.place.Errorf("import_tasks: no file named %s", name)
	}
	return s.file(path, from)
}

func (s *importScan) importRole(e entry, args any, from Search) error {
	options, err := optionsOf(args)
	if err != nil {
		return e.place.Wrap(err)
	}
	names := map[string]string{}
	for _, key := range []string{"role", "name", "defaults_from", "vars_from", "tasks_from"} {
		if definition, found := options.Get(key); found {
			if names[key], err = e.staticName(definition, from); err != nil {
				return err
			}
		}
	}
	name := names["name"]
	if name == "" {
		name = names["role"]
	}
	role, err := s.Role(&RoleRef{Name: name, Place: e.place, DefaultsFrom: names["defaults_from"], VarsFrom: names["vars_from"]}, from)
	if err != nil {
		return err
	}
	if public, given := options.Get("public"); given && boolean.IsYes(public) || !given && !s.private {
		s.imported = append(s.imported, role)
	}
	return s.role(role, names["tasks_from"], from)
}

// staticName renders a name that is needed before the play runs.
func (e entry) staticName(definition any, from Search) (string, error) {
	variables := from.Scope
	if variables != nil && value.NeedsRendering(definition) {
		own, err := e.vars()
		if err != nil {
			return "", err
		}
		var task scope.TaskVars
		if from.Parent != nil {
			task = from.Parent.Enter(task, nil)
			variables = variables.With(task.Magic[0])
		}
		variables = variables.WithDefaults(slices.Concat(task.Defaults, task.Vars, task.Params, []*scope.Layer{own}))
	}
	return renderName(definition, variables, e.place)
}

// optionsOf reads a task's arguments, which are a mapping or name=value text.
func optionsOf(args any) (*value.Dict, error) {
	if options, isDict := args.(*value.Dict); isDict {
		return options, nil
	}
	text := value.Str(args)
	if template, isTemplate := args.(*value.Template); isTemplate {
		text = template.Source
	}
	pairs, err := kv.Parse(text)
	for name, v := range pairs.All() {
		pairs.Set(name, value.Trusted(value.Str(v), "", 0))
	}
	return pairs, err
}
