package vars

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/source"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// origin is what the records of one run of inv-parse share. A stream may join several.
type origin struct {
	options     *Options
	world       *scope.World
	loader      *playbook.Loader
	plays       func() ([]*namedPlay, error)
	emptyPlay   *playbook.Play // for the hosts that are in none
	playHosts   once.Map[*playbook.Play, func(host string) bool]
	loadedPlays once.Map[*playbook.Play, *loadedPlay]
	// sessions are idle. Passing them from host to host keeps what they rendered through hostvars.
	sessions chan *jinja.Session
}

type originKey [4]string

func keyOf(r *record.Record) (key originKey) {
	for i, name := range []source.Key[string]{source.Digest, source.PlaybookDir, source.Limit, source.Group} {
		key[i] = name.Of(r.Source)
	}
	return key
}

func (s *Stream) originOf(r *record.Record) (*origin, error) {
	return s.origins.Get(keyOf(r), func() (*origin, error) { return s.newOrigin(r) })
}

func (s *Stream) newOrigin(first *record.Record) (*origin, error) {
	o := &s.options
	config, files := projectConfig(o.Config, first.Source), s.files
	if config != o.Config {
		files = scope.NewFiles(config, o.Vault, o.Log)
	}
	world, err := scope.NewWorld(scope.Options{
		Files: files, First: first, ReadAll: s.readAll,
		AnsibleRoot: o.AnsibleRoot, CacheDir: o.CacheDir, Plugins: o.Plugins,
		PlaybookDir: o.PlaybookDir, FactsDir: o.FactsDir, SavedFacts: s.facts, Extra: s.extra,
		Access: o.Access, Check: o.Check || first.Check, Diff: o.Diff, Magic: o.Magic,
		Standalone: s.standalone, HoldEffects: o.HoldEffects, Explaining: o.Explain, Context: o.Context,
	})
	if err != nil {
		return nil, err
	}
	loader, err := playbook.NewLenientLoader(world, config)
	if err != nil {
		return nil, err
	}
	from := &origin{
		options: o, world: world, loader: loader, emptyPlay: playbook.EmptyPlay(world.PlaybookDir),
		sessions: make(chan *jinja.Session, runtime.GOMAXPROCS(0)),
	}
	from.plays = sync.OnceValues(from.loadPlays)
	return from, nil
}

// projectConfig falls back on the settings that inv-parse had, for a stage that runs in another
// directory or without its environment.
func projectConfig(own *ansiblecfg.Config, field *value.Dict) *ansiblecfg.Config {
	path, env := cmp.Or(own.File(), source.Config.Of(field)), source.Env.Of(field)
	isUnset := func(name string) bool {
		_, set := os.LookupEnv(name)
		return !set
	}
	if path == own.File() && !slices.ContainsFunc(env.Names(), isUnset) {
		return own
	}
	config, err := ansiblecfg.Load(ansiblecfg.Options{Path: path, NoFile: path == "", LookupEnv: func(name string) (string, bool) {
		if text, set := os.LookupEnv(name); set {
			return text, true
		}
		return value.Field[string](env, name), env.Has(name)
	}})
	if err != nil {
		return own // the records have left the machine that has the project
	}
	return config
}

// lend gives variables a session until the returned function is called.
func (o *origin) lend(variables *Scope) (done func()) {
	var session *jinja.Session
	select {
	case session = <-o.sessions:
	default:
		session = o.world.NewSession()
	}
	variables.Use(session)
	return func() {
		variables.Release()
		select {
		case o.sessions <- session:
		default:
		}
	}
}
