package playbook

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/project"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/payload"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Loader reads playbooks. It is for one goroutine at a time.
type Loader struct {
	World   *scope.World
	Builder *payload.Builder
	Project *project.Loader
	Tags    Selection
	// Gathering is implicit, explicit or smart.
	Gathering string

	config       *ansiblecfg.Config
	defaults     Keywords // what Ansible's settings give every play
	privateRoles bool
}

// NewLoader returns a loader that follows Ansible's settings.
func NewLoader(world *scope.World, builder *payload.Builder, config *ansiblecfg.Config, tags Selection) (*Loader, error) {
	l := &Loader{World: world, Builder: builder, Project: project.NewLoader(config, world.Files(), world.Content), Tags: tags, config: config, defaults: Keywords{}}
	l.Gathering = config.String(ansiblecfg.Defaults("gathering", "ANSIBLE_GATHERING", "implicit"))
	if !slices.Contains([]string{"implicit", "explicit", "smart"}, l.Gathering) {
		return nil, fmt.Errorf("the gathering setting must be implicit, explicit or smart, not %q", l.Gathering)
	}
	for _, name := range []string{"any_errors_fatal", "no_log", "strategy"} {
		if text, origin, set := config.Lookup(ansiblecfg.Defaults(name, "ANSIBLE_"+strings.ToUpper(name), "")); set {
			l.defaults[name] = []Setting{{text, diag.Place{File: cmp.Or(origin.File, origin.Env), Line: origin.Line}}}
		}
	}
	var err error
	l.privateRoles, err = config.Bool(ansiblecfg.Defaults("private_role_vars", "ANSIBLE_PRIVATE_ROLE_VARS", "false"))
	return l, err
}

// Load reads a playbook and those that it imports.
func (l *Loader) Load(path string) ([]*Play, error) {
	l.World.Content.AddPlaybookDir(filepath.Dir(path))
	extra, err := l.World.Scope("", nil)
	if err != nil {
		return nil, err
	}
	sources, err := l.Project.Plays(path, extra)
	if err != nil {
		return nil, err
	}
	plays := make([]*Play, len(sources))
	for i, source := range sources {
		if plays[i], err = l.loadPlay(source); err != nil {
			return nil, err
		}
		if err := checkChoices(plays[i].Keywords); err != nil {
			return nil, err
		}
	}
	return plays, nil
}

var choices = map[string][]string{
	"order":    {"inventory", "reverse_inventory", "sorted", "reverse_sorted", "shuffle"},
	"strategy": {"linear", "free", "host_pinned"},
}

// Choice reads order or strategy.
func (r *Reader) Choice(name string) string {
	text := r.Text(name)
	if text == "" {
		return choices[name][0]
	}
	choice, err := choose(name, Setting{text, r.Keywords[name][len(r.Keywords[name])-1].Place})
	r.Err = cmp.Or(r.Err, err)
	return choice
}

func checkChoices(k Keywords) error {
	for _, name := range []string{"order", "strategy"} {
		if all := k[name]; len(all) > 0 && !value.NeedsRendering(all[len(all)-1].Value) {
			if _, err := choose(name, all[len(all)-1]); err != nil {
				return err
			}
		}
	}
	return nil
}

func choose(name string, setting Setting) (string, error) {
	choice := content.Short(source(setting.Value))
	if !slices.Contains(choices[name], choice) {
		err := setting.Place.Errorf("the %s %q is not supported", name, choice)
		return "", diag.WithHint(err, "use one of "+strings.Join(choices[name], ", "))
	}
	return choice, nil
}
