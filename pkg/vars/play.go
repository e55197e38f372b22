package vars

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/project"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// keyPlay, in a record's source, holds the magic variables of the play that an earlier stage added.
const keyPlay = "play"

// play is a play of the playbook with the flags' roles and files added, or those alone.
// Only as much of it is loaded as some host needs.
type play struct {
	selects func() (func(host string) bool, error)
	task    func() (*scope.TaskVars, error)
}

// taskOf returns what the options add to a record's variables.
func (o *origin) taskOf(r *record.Record) (*scope.TaskVars, error) {
	if !o.options.addsPlay() {
		return earlierTask(r), nil
	}
	plays, err := o.plays()
	if err != nil {
		return nil, err
	}
	last := len(plays) - 1
	for _, p := range plays[:last] {
		selects, err := p.selects()
		if err != nil {
			return nil, err
		}
		if r.Host == "" || selects(r.Host) {
			return p.task()
		}
	}
	if o.options.Playbook != "" {
		o.world.Files().Warn(o.options.Playbook + ": some hosts are in none of its plays, and get nothing from it")
	}
	return plays[last].task()
}

func earlierTask(r *record.Record) *scope.TaskVars {
	magic := value.Field[*value.Dict](r.Source, keyPlay)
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
	scope.SetSource(r, keyPlay, magic)
	if o.options.Playbook != "" {
		r.Source.Set("playbook", absolute(o.options.Playbook))
	}
	for _, added := range []struct {
		key   string
		names []string
	}{{"roles", o.options.Roles}, {"vars_files", o.options.VarsFiles}} {
		if len(added.names) > 0 {
			earlier, _ := r.Source.Get(added.key)
			items, _ := value.Items(earlier)
			r.Source.Set(added.key, value.NewList(slices.Concat(items, value.ListOf(added.names).Items)...))
		}
	}
}

// loadPlays returns the playbook's plays, and last an empty one for the hosts that they leave out.
func (o *origin) loadPlays() ([]*play, error) {
	var read []*project.Play
	if o.options.Playbook != "" {
		variables, err := o.world.Scope("", nil)
		if err != nil {
			return nil, err
		}
		if read, err = o.loader.Plays(o.options.Playbook, variables); err != nil {
			return nil, err
		}
	}
	var plays []*play
	for _, p := range append(read, &project.Play{Raw: value.DictOf("hosts", "all"), Dir: o.world.PlaybookDir}) {
		plays = append(plays, &play{
			task: sync.OnceValues(func() (*scope.TaskVars, error) { return o.loadTask(p) }),
			selects: sync.OnceValues(func() (func(string) bool, error) {
				pattern, _, err := o.pattern(p)
				if err != nil {
					return nil, err
				}
				selects, err := o.world.Selects(pattern)
				return selects, p.Place.Wrap(err)
			}),
		})
	}
	return plays, nil
}

// pattern returns a play's hosts, and the variables that it has before any host is known.
func (o *origin) pattern(p *project.Play) (string, *Scope, error) {
	task := p.Task(nil)
	variables, err := o.world.Scope("", &task)
	if err != nil {
		return "", nil, err
	}
	definition, _ := p.Raw.Get("hosts")
	hosts, err := variables.Render(definition)
	if err != nil {
		return "", nil, err
	}
	if !value.Truthy(hosts) {
		return "", nil, p.Place.Errorf("the play has no hosts")
	}
	items, isList := value.Items(hosts)
	if !isList {
		items = []any{hosts}
	}
	patterns := make([]string, len(items))
	for i, item := range items {
		patterns[i] = value.Str(item)
	}
	return strings.Join(patterns, ","), variables, nil
}

func (o *origin) loadTask(p *project.Play) (*scope.TaskVars, error) {
	pattern, variables, err := o.pattern(p)
	if err != nil {
		return nil, err
	}
	var added []*project.RoleRef
	for _, name := range o.options.Roles {
		added = append(added, &project.RoleRef{Name: roleName(name)})
	}
	roles, err := o.loader.PublicRoles(p, added, variables)
	if err != nil {
		return nil, err
	}
	task := p.Task(roles)
	task.Hosts, task.Play = pattern, append(slices.Clip(task.Play), promptDefaults(p))
	task.Magic = append(task.Magic, value.DictOf("ansible_play_name", playName(p, pattern, variables)))
	layers, err := o.world.Files().AllVars(o.options.VarsFiles)
	if err != nil {
		return nil, err
	}
	for _, layer := range layers {
		task.VarsFiles = append(slices.Clip(task.VarsFiles), scope.VarsFile{Layer: layer})
	}
	return &task, o.refuseOtherFolder(p)
}

// readRolesEarly parses the roles that were given by folder while the stage before is still
// starting. A failure comes up again when the role is needed.
func (s *Stream) readRolesEarly() {
	for _, name := range s.options.Roles {
		if path := roleName(name); filepath.IsAbs(path) {
			go s.files.AllVars([]string{filepath.Join(path, "defaults/main.yml"), filepath.Join(path, "vars/main.yml")}) //nolint:errcheck // see above
		}
	}
}

// roleName lets a path on the command line start at the working folder, as a shell completes it.
func roleName(name string) string {
	if _, err := os.Stat(name); err == nil && strings.ContainsRune(name, filepath.Separator) {
		return absolute(name)
	}
	return name
}

func absolute(path string) string {
	if made, err := filepath.Abs(path); err == nil {
		return made
	}
	return path
}

func playName(p *project.Play, pattern string, variables *Scope) any {
	definition, _ := p.Raw.Get("name")
	if name, err := variables.Render(definition); err == nil && name != nil {
		return name
	}
	return pattern
}

// promptDefaults returns what vars_prompt gives when there is nobody to ask.
func promptDefaults(p *project.Play) *scope.Layer {
	prompts, _ := p.Raw.Get("vars_prompt")
	items, _ := value.Items(prompts)
	defaults := &value.Dict{}
	for _, item := range items {
		prompt, _ := item.(*value.Dict)
		if fallback, given := prompt.Get("default"); given && !prompt.Has("encrypt") {
			defaults.Set(value.Field[string](prompt, "name"), fallback)
		}
	}
	return scope.LayerOf(p.Lines, defaults)
}

// refuseOtherFolder refuses an imported play whose tasks would see other group_vars and host_vars
// than the records were given.
func (o *origin) refuseOtherFolder(p *project.Play) error {
	if !o.world.DiffersIn(p.Dir) {
		return nil
	}
	err := p.Place.Errorf("this imported play takes group_vars and host_vars from %s, not from %s", p.Dir, o.world.PlaybookDir)
	return diag.WithHint(err, "add --playbook-dir "+p.Dir)
}
