package scope

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/facts"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostload"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/templating"
	"github.com/fleetpipe/fleetpipe/pkg/internal/source"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Options describe a world.
type Options struct {
	Files *Files
	// First is the first record of the input, or nil. Its source says how to load the inventory
	// again; without one, the records of the input are the inventory.
	First *record.Record
	// ReadAll passes the rest of the input to [NoteRecord]. It is nil if there is no input.
	ReadAll func() error
	// PlaybookDir is absolute. If it is not the source's, hosts get their variables anew.
	PlaybookDir string
	AnsibleRoot string // found from the ansible program on PATH if empty
	CacheDir    string // the user's cache directory if empty
	FactsDir    string
	SavedFacts  map[string]*value.Dict // by host, if FactsDir is a file of records
	Extra       []*Layer
	Access      record.Access
	Check, Diff bool
	Magic       *value.Dict
	// Standalone is for files that are resolved with no inventory, and may define any name.
	Standalone bool
	// HoldEffects leaves variables unresolved that would run a command or write a file.
	HoldEffects bool
	// Explaining makes every host render for itself, so that what it read is known.
	Explaining bool
	// Plugins runs Python plugins, which are forbidden if it is nil.
	Plugins *plugin.Runtime
	// Context, if not nil, stops the lookups that are running when it ends.
	Context context.Context
}

// World is every host, and the facts and variables that a run has given each. It is safe for concurrent use.
type World struct {
	Options
	// Content finds roles, modules and plugins for the whole run.
	Content *content.Index
	// Bridge runs the Python plugins that Content finds.
	Bridge        *plugin.Bridge
	files         *Files
	Source        *value.Dict
	injectsFacts  bool
	factCache     *facts.Cache // nil if facts last for one run
	earlierExtra  []*Layer
	constants     *Layer
	reserved      []string // magic variables, which hide definitions
	python        func() string
	functions     func() *templating.Finder
	loaded        func() (*hostdb.Inventory, error)
	loadFailed    atomic.Bool
	readModes     atomic.Bool                      // through hostvars, whose values all hosts share
	rebased       func() (*hostload.Loaded, error) // with PlaybookDir
	original      func() (*hostload.Loaded, error) // with the directory of the source
	rebasedSource func() (*value.Dict, error)
	matches       once.Map[string, *value.List] // the hosts of a play that is not running, by pattern
	cachedFacts   once.Map[string, *hostFacts]
	joined        once.Map[[joinedLayers]*Layer, *Layer] // see Compact
	varsPlugins   varsPlugins

	mu             sync.RWMutex
	dir            string            // whose group_vars count now
	refreshed      *hostdb.Inventory // replaces the loaded one
	inventoryParts []*record.Record  // the inventory, if there is no source
	states         map[string]hostState
	hostvars       *hostvars
	records        []*record.Record // see SetHosts
	members        map[string]*member

	// changing orders the changes to the inventory. It is taken before mu.
	changing  sync.Mutex
	additions []addition
	kept      keptFiles
}

// NewWorld returns a world that has loaded nothing yet.
func NewWorld(o Options) (*World, error) {
	w := &World{Options: o, files: o.Files, states: map[string]hostState{}}
	if o.Files.badSetting != nil {
		return nil, o.Files.badSetting
	}
	if o.First != nil {
		w.Source = o.First.Source
		w.earlierExtra = earlierExtraVars(o.First)
	}
	if w.ReadAll == nil {
		w.ReadAll = func() error { return nil }
	}
	var err error
	w.PlaybookDir = cmp.Or(o.PlaybookDir, w.sourceDir())
	if w.PlaybookDir == "" {
		if w.PlaybookDir, err = os.Getwd(); err != nil {
			return nil, err
		}
	}
	where := content.Options{AnsibleRoot: o.AnsibleRoot, PlaybookDir: w.PlaybookDir, Config: o.Files.config, Cache: cache.Open(o.CacheDir)}
	if w.Bridge, err = o.Plugins.Open(where, o.Files.keys, o.Files.log); err != nil {
		return nil, err
	}
	w.Content = w.Bridge.Content
	if w.factCache, err = facts.Open(w.Bridge); err != nil {
		return nil, err
	}
	w.injectsFacts, err = o.Files.config.Bool(setting.Of("INJECT_FACTS_AS_VARS"))
	w.dir = w.PlaybookDir
	w.Access = access.ImpliedSettings(o.Access, o.Files.config)
	w.constants = dataLayer(w.runConstants())
	w.reserved = slices.Concat(taskMagic{runMagic: runMagic{world: w}}.Names(), identityNames, []string{"ansible_facts"})
	w.python = sync.OnceValue(w.controllerPython)
	w.functions = sync.OnceValue(func() *templating.Finder {
		return templating.NewFinder(cmp.Or(o.Context, context.Background()), w.Bridge, template.NewEngine(w.templateOptions()))
	})
	w.loaded = sync.OnceValues(func() (*hostdb.Inventory, error) { return w.load(o.PlaybookDir != "") })
	w.rebased = sync.OnceValues(func() (*hostload.Loaded, error) { return w.reload(w.PlaybookDir) })
	w.original = sync.OnceValues(func() (*hostload.Loaded, error) { return w.reload("") })
	w.rebasedSource = sync.OnceValues(w.describeRebased)
	return w, err
}

func (w *World) templateOptions() template.Options {
	return template.Options{
		Config: w.files.config, Keys: w.files.keys, Log: w.files.log, Reuse: !w.Explaining,
		Hosts: w.matchInventory,
	}
}

// Functions returns what finds the filters, tests and lookups of templates.
func (w *World) Functions() *templating.Finder {
	return w.functions()
}

func (w *World) engine() *jinja.Engine {
	return w.functions().Engine()
}

// CheckLookup returns an error unless with_NAME names a lookup that can run.
func (w *World) CheckLookup(name string) error {
	_, err := w.engine().Find(jinja.LookupPlugin, name)
	return err
}

// NewSession returns a session that one goroutine can carry from host to host.
func (w *World) NewSession() *jinja.Session {
	return w.newSession(w.engine())
}

func (w *World) newSession(engine *jinja.Engine) *jinja.Session {
	return engine.NewSession(jinja.SessionOptions{Effects: !w.HoldEffects})
}

// Files returns the reader of the world's files.
func (w *World) Files() *Files {
	return w.files
}

func (w *World) sourceDir() string {
	return source.PlaybookDir.Of(w.Source)
}

func (w *World) currentDir() string {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.dir
}
