package vars

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/source"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// loadedPlay is what a play and the options add to a host's variables.
type loadedPlay struct {
	task  scope.TaskVars
	roles []*playbook.Role
}

// taskOf returns what the options add to a record's variables, inside one of the play's roles if that is not nil.
func (o *origin) taskOf(r *record.Record, role *playbook.Role) (*scope.TaskVars, error) {
	if !o.options.addsPlay() {
		return earlierTask(r), nil
	}
	loaded, err := o.loadedPlayOf(r)
	if err != nil {
		return nil, err
	}
	if role == nil {
		return &loaded.task, nil
	}
	return new(role.Enter(loaded.task)), nil
}

// loadedPlayOf loads a play only when some host needs it.
func (o *origin) loadedPlayOf(r *record.Record) (*loadedPlay, error) {
	p, err := o.playOf(r)
	if err != nil {
		return nil, err
	}
	return o.loadedPlays.Get(p, func() (*loadedPlay, error) { return o.load(p) })
}

func earlierTask(r *record.Record) *scope.TaskVars {
	magic := source.Play.Of(r.Source)
	if magic == nil {
		return nil
	}
	return &scope.TaskVars{
		Hosts: value.Field[string](magic, "hosts"),
		Magic: []*value.Dict{magic.Filter(func(name string, _ any) bool { return name != "hosts" })},
	}
}

// describe notes in a record's source where its new definitions came from.
func (o *origin) describe(r *record.Record, task *scope.TaskVars) {
	if !o.options.addsPlay() {
		return
	}
	magic := value.DictOf("hosts", task.Hosts)
	for _, part := range task.Magic {
		magic.Update(part)
	}
	source.Play.Put(r, magic)
	if dirs := o.world.Content.DirsWith(content.Filter, content.Test, content.Lookup, content.Vars); len(dirs) > 0 {
		source.PluginDirs.Put(r, value.ListOf(dirs))
	}
	if o.options.Playbook != "" {
		source.Playbook.Put(r, system.Abs(o.options.Playbook))
	}
	extendSource(r, source.Roles, o.options.Roles)
	extendSource(r, source.VarsFiles, o.options.VarsFiles)
}

func extendSource(r *record.Record, key source.Key[*value.List], names []string) {
	if len(names) > 0 {
		earlier, _ := value.Items(value.Field[any](r.Source, string(key)))
		key.Put(r, value.NewList(slices.Concat(earlier, value.ListOf(names).Items)...))
	}
}

// pattern returns a play's hosts, and the variables that it has before any host is known.
func (o *origin) pattern(p *playbook.Play) (string, *Scope, error) {
	task := p.Variables(nil)
	variables, err := o.world.Scope("", &task)
	if err != nil {
		return "", nil, err
	}
	keywords := playbook.Reader{Keywords: p.Keywords, Scope: variables}
	pattern := strings.Join(keywords.Texts("hosts"), ",")
	if pattern == "" {
		return "", nil, cmp.Or(keywords.Err, p.Place.Errorf("the play has no hosts"))
	}
	return pattern, variables, nil
}

func (o *origin) load(p *playbook.Play) (*loadedPlay, error) {
	pattern, variables, err := o.pattern(p)
	if err != nil {
		return nil, err
	}
	roles, err := o.loader.PublicRoles(p, each.Map(o.options.Roles, roleName))
	if err != nil {
		return nil, err
	}
	task := p.Variables(roles)
	task.Hosts, task.Play = pattern, append(slices.Clip(task.Play), p.PromptDefaults())
	task.Magic = append(task.Magic, value.DictOf("ansible_play_name", p.Title(variables)))
	layers, err := o.world.Files().AllVars(o.options.VarsFiles)
	if err != nil {
		return nil, err
	}
	for _, layer := range layers {
		task.VarsFiles = append(slices.Clip(task.VarsFiles), scope.VarsFile{Layer: layer})
	}
	return &loadedPlay{task, roles}, o.refuseOtherDir(p)
}

// readRolesEarly parses the roles that were given by directory while the stage before is still starting.
func (s *Stream) readRolesEarly() {
	for _, name := range s.options.Roles {
		if path := roleName(name); filepath.IsAbs(path) {
			go playbook.ReadAhead(s.files, path)
		}
	}
}

// roleName lets a path on the command line start at the working directory, as a shell completes it.
func roleName(name string) string {
	if system.Exists(name) && strings.ContainsRune(name, filepath.Separator) {
		return system.Abs(name)
	}
	return name
}

// refuseOtherDir refuses a play whose tasks would see other group_vars and host_vars
// than the records were given.
func (o *origin) refuseOtherDir(p *playbook.Play) error {
	if !o.world.DiffersIn(p.Dir) {
		return nil
	}
	err := p.Place.Errorf("this play takes group_vars and host_vars from %s, not from %s", p.Dir, o.world.PlaybookDir)
	return diag.WithHint(err, "add --playbook-dir "+p.Dir)
}
