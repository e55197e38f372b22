package playbook

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/project"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Play is a play with its imports and roles expanded.
type Play struct {
	Additions
	Place diag.Place
	Dir   string
	// Keywords are the play's own, such as hosts and serial, and those that its tasks inherit.
	Keywords Keywords
	Prompts  []Prompt
	// Setup gathers facts and validates the play's arguments.
	Setup []Step
	// Sections are pre_tasks, roles with tasks, and post_tasks. Handlers run after each.
	Sections [3][]Step

	source *project.Play
}

// Variables returns what the play defines, given the roles that are public.
func (p *Play) Variables(public []*project.Role) scope.TaskVars {
	return p.source.Task(public)
}

// Title returns the play's name, or else its hosts as they were written. The scope may be nil.
func (p *Play) Title(s *scope.Scope) string {
	if name, _ := p.source.Raw.Get("name"); value.Truthy(name) {
		return label(name, s)
	}
	hosts, _ := p.source.Raw.Get("hosts")
	if _, isList := hosts.(*value.List); isList {
		return strings.Join(texts(hosts), ",")
	}
	return label(hosts, s)
}

func (l *Loader) loadPlay(source *project.Play) (*Play, error) {
	e := entry{source.Raw, source.Lines, source.Place}
	if err := checkPlay(e); err != nil {
		return nil, err
	}
	c, err := l.playContext(source, e)
	if err != nil {
		return nil, err
	}
	p := &Play{Place: source.Place, Dir: source.Dir, Keywords: c.Keywords.withOwn(e), source: source}
	if p.Prompts, err = readPrompts(e); err != nil {
		return nil, err
	}
	l.World.Content.AddDir(source.Dir)
	x := &expander{Loader: l, play: p}
	if err := x.sections(e, c); err != nil {
		return nil, err
	}
	p.Additions = x.Additions
	return p, x.setup(e, c)
}

func checkPlay(e entry) error {
	if err := e.check(onPlay, func(key string) bool { return key == "vars" }); err != nil {
		return err
	}
	if hosts, _ := e.Get("hosts"); !value.Truthy(hosts) {
		return diag.WithHint(e.place.Errorf("this play has no hosts"), "add hosts: all, or a narrower pattern")
	}
	return nil
}

func (l *Loader) playContext(source *project.Play, e entry) (Context, error) {
	c := Context{Keywords: l.defaults, dirs: []string{source.Dir}, collections: source.Collections}
	if _, below, found := strings.Cut(source.Dir, "/ansible_collections/"); found && strings.Count(below, "/") >= 2 {
		parts := strings.Split(below, "/") // a collection's own playbook needs no prefix for its content
		c.collections = slices.Concat([]string{parts[0] + "." + parts[1]}, c.collections)
	}
	for _, outer := range source.Imports {
		isImportKey := func(key string) bool { return strings.HasSuffix(key, "import_playbook") }
		if err := (entry{Dict: outer.Raw, place: outer.Place}).check(onRole, isImportKey); err != nil {
			return c, err
		}
		handedDown := outer.Raw.Filter(func(name string, _ any) bool { return name == "when" || name == "tags" })
		c.Keywords = c.Keywords.with(entry{Dict: handedDown, place: outer.Place})
	}
	if user, _ := e.Get("user"); user != nil {
		if e.Has("remote_user") {
			return c, e.at("user").Errorf("user is the old name of remote_user; keep one of them")
		}
		c.Keywords = c.Keywords.with(entry{Dict: value.DictOf("remote_user", user), place: e.at("user")})
	}
	c.Keywords = c.Keywords.with(e)
	return c, nil
}

// sections loads the roles first, because their modules and variables serve every section.
func (x *expander) sections(e entry, c Context) error {
	roleSteps, err := x.playRoles(c)
	if err != nil {
		return err
	}
	handlerContext := c
	handlerContext.handlers = true
	handlers, err := x.section(e, "handlers", handlerContext)
	if err != nil {
		return err
	}
	x.Handlers = append(x.Handlers, flatten(handlers))
	for i, key := range []string{"pre_tasks", "tasks", "post_tasks"} {
		if x.play.Sections[i], err = x.section(e, key, c); err != nil {
			return err
		}
	}
	x.play.Sections[1] = slices.Concat(roleSteps, x.play.Sections[1])
	return nil
}

func (x *expander) playRoles(c Context) ([]Step, error) {
	var roles []*project.Role
	for _, ref := range x.play.source.Roles {
		role, err := x.findRole(ref, c)
		if err != nil {
			return nil, err
		}
		x.World.Content.AddDir(role.Path)
		roles = append(roles, role)
	}
	x.Named = slices.Clone(roles)
	if !x.privateRoles {
		x.Public = slices.Clone(roles)
	}
	var steps []Step
	for _, role := range roles {
		loaded, err := x.role(role, plainEntry(role), c)
		if err != nil {
			return nil, err
		}
		steps = append(steps, loaded...)
	}
	return steps, nil
}

func (x *expander) setup(e entry, c Context) error {
	gathering, err := x.gathering(e, c)
	if err != nil {
		return err
	}
	validation, err := x.playValidation(e, c)
	x.play.Setup = slices.Concat(gathering, validation)
	return err
}

func (x *expander) gathering(e entry, c Context) ([]Step, error) {
	wanted, _ := e.Get("gather_facts")
	if wanted == false || wanted == nil && x.Gathering == "explicit" {
		return nil, nil
	}
	args := e.Filter(func(name string, v any) bool {
		return v != nil && (name == "gather_subset" || name == "gather_timeout" || name == "fact_path")
	})
	task := value.DictOf("name", "Gathering Facts", "ansible.builtin.gather_facts", args, "run_once", false)
	if !c.Keywords.Has("tags") {
		task.Set("tags", "always")
	}
	steps, err := x.step(entry{Dict: task, place: e.place}, c)
	Tasks(steps, func(t *Task) { t.Gathers, t.Module = true, "gather_facts" })
	return steps, err
}

// playValidation returns the task for validate_argspec, whose specs are in PLAYBOOK.meta.yml.
func (x *expander) playValidation(e entry, c Context) ([]Step, error) {
	wanted, _ := e.Get("validate_argspec")
	if !value.Truthy(wanted) {
		return nil, nil
	}
	s, err := x.scope(c)
	if err != nil {
		return nil, err
	}
	name := label(wanted, s)
	if wanted == true {
		name = x.play.Title(s)
	}
	stem := strings.TrimSuffix(filepath.Base(e.place.File), filepath.Ext(e.place.File))
	path := cmp.Or(scope.FirstFile(stem+".meta.yaml", x.play.Dir), filepath.Join(x.play.Dir, stem+".meta.yml"))
	document, err := x.World.Files().Document(path)
	if err != nil {
		return nil, placed(e.at("validate_argspec"), err)
	}
	meta, _ := document.Value.(*value.Dict)
	spec := value.Field[*value.Dict](value.Field[*value.Dict](meta, "argument_specs"), name)
	if spec == nil {
		return nil, e.at("validate_argspec").Errorf("%s has no argument_specs entry named %q", path, name)
	}
	about := value.DictOf("type", "play", "name", name, "argument_spec_name", name, "path", path)
	return x.validation("Validating arguments against arg spec "+name, spec, nil, about, e.place, c)
}

// Prompt is one entry of vars_prompt.
type Prompt struct {
	Name    string
	Place   diag.Place
	Options Keywords
}

var promptOptions = []string{"confirm", "default", "encrypt", "name", "private", "prompt", "salt", "salt_size", "unsafe"}

func readPrompts(e entry) ([]Prompt, error) {
	var prompts []Prompt
	list, _ := e.Get("vars_prompt")
	for _, item := range listOf(list) {
		dict, _ := item.(*value.Dict)
		options := entry{dict, e.document, e.at("vars_prompt")}
		name := value.Field[string](dict, "name")
		if name == "" {
			return nil, options.place.Errorf("each entry of vars_prompt needs a name")
		}
		if err := options.only("vars_prompt", promptOptions); err != nil {
			return nil, err
		}
		prompts = append(prompts, Prompt{name, options.at("name"), Keywords{}.withOwn(options)})
	}
	return prompts, nil
}
