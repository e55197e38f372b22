package playbook

import (
	"cmp"
	"path/filepath"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Loader reads playbooks. It is safe for concurrent use.
type Loader struct {
	// Gathering is implicit, explicit or smart.
	Gathering string

	world        *scope.World
	config       *ansiblecfg.Config
	modules      Modules // nil in a lenient loader
	tags         Selection
	defaults     Keywords // what Ansible's settings give every play
	privateRoles bool
	// publicIncludes is set where private_role_vars is explicitly false, which makes include_role public too.
	publicIncludes bool
	// checksIncludes refuses a task's keyword on an include, rather than passing over it.
	checksIncludes bool
}

// NewLenientLoader returns a loader for variables alone. It checks no keyword and passes over every
// task but imports, so a play that could not be run still has its variables.
func NewLenientLoader(world *scope.World, config *ansiblecfg.Config) (*Loader, error) {
	private, err := config.Bool(setting.Of("DEFAULT_PRIVATE_ROLE_VARS"))
	_, _, isSet := config.Lookup(setting.Of("DEFAULT_PRIVATE_ROLE_VARS"))
	return &Loader{world: world, config: config, defaults: Keywords{}, privateRoles: private, publicIncludes: isSet && !private}, err
}

func (l *Loader) lenient() bool {
	return l.modules == nil
}

// NewLoader returns a loader for plays that are to be run.
func NewLoader(world *scope.World, modules Modules, config *ansiblecfg.Config, tags Selection) (*Loader, error) {
	l, err := NewLenientLoader(world, config)
	if err != nil {
		return nil, err
	}
	l.modules, l.tags = modules, tags
	if l.Gathering, err = setting.Choice(config, "DEFAULT_GATHERING", "implicit", "explicit", "smart"); err != nil {
		return nil, err
	}
	for keyword, name := range map[string]string{
		"any_errors_fatal": "ANY_ERRORS_FATAL", "no_log": "DEFAULT_NO_LOG", "poll": "DEFAULT_POLL_INTERVAL", "strategy": "DEFAULT_STRATEGY",
	} {
		if text, origin, set := config.Lookup(setting.Of(name)); set {
			l.defaults[keyword] = []Setting{{text, diag.Place{File: cmp.Or(origin.File, origin.Env), Line: origin.Line}}}
		}
	}
	l.checksIncludes, err = config.Bool(setting.Of("INVALID_TASK_ATTRIBUTE_FAILED"))
	return l, err
}

// Load reads a playbook and those that it imports, with all their roles and tasks.
func (l *Loader) Load(path string) ([]*Play, error) {
	plays, err := l.Read(path)
	if err != nil {
		return nil, err
	}
	all := l.start()
	for _, p := range plays {
		p.Playbook = path
		x := &expander{loading: all, play: p}
		if err := x.expandPlay(); err != nil {
			return nil, err
		}
	}
	return plays, nil
}

// Read is the first half of Load: its plays have keywords and variables, but no roles or tasks yet.
func (l *Loader) Read(path string) ([]*Play, error) {
	l.world.Content.AddPlaybookDir(filepath.Dir(path))
	return l.start().readPlays(path, importChain{keywords: l.defaults})
}

// EmptyPlay returns a play for all hosts that defines nothing.
func EmptyPlay(dir string) *Play {
	m := mapping{Dict: value.DictOf("hosts", "all")}
	return &Play{Dir: dir, Keywords: Keywords{}.withOwn(m), written: m, context: Context{dirs: []string{dir}}}
}

// PublicRoles returns the roles whose variables a play's first task sees: those that it lists, the
// added ones, which are public whatever the settings say, and then those that its tasks import.
func (l *Loader) PublicRoles(p *Play, added []string) ([]*Role, error) {
	x := &expander{loading: l.start(), play: p}
	_, err := x.sections(added)
	return x.Public, err
}

// loading is the work on one playbook, or on one include. It looks at each file, role and module call once.
// The next one looks for them again, since a task may have added some.
type loading struct {
	*Loader
	documents    once.Map[string, *yaml11.Document]
	roles        map[roleQuery]*roleDefinition
	calls        once.Map[callKey, Prepared]
	plays, tasks int // so far, for the limits
}

func (l *Loader) start() *loading {
	return &loading{Loader: l, roles: map[roleQuery]*roleDefinition{}}
}

func (l *loading) document(path string) (*yaml11.Document, error) {
	return l.documents.Get(path, func() (*yaml11.Document, error) { return l.world.Files().FirstDocument(path) })
}
