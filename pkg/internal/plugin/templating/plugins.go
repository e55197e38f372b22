package templating

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// rebuiltMinor is the release of ansible-core whose filters and tests are all built in.
const rebuiltMinor = 20

// plugins implements [jinja.Plugins] for one state of the directories.
type plugins struct {
	ctx      context.Context
	bridge   *plugin.Bridge
	builtins *jinja.Engine

	functions   once.Map[kindAndName, *jinja.Function]
	collections once.Map[kindAndName, *jinja.Function]
	files       once.Map[jinja.PluginKind, []pluginFile]
	shortNames  once.Map[jinja.PluginKind, []any]
}

type kindAndName struct {
	kind jinja.PluginKind
	name string
}

// Find implements [jinja.Plugins].
func (p *plugins) Find(kind jinja.PluginKind, name string) (*jinja.Function, error) {
	return p.functions.Get(kindAndName{kind, name}, func() (*jinja.Function, error) {
		f, err := p.find(kind, name)
		if err != nil {
			return nil, fmt.Errorf("the %s %s: %w", kind, name, err)
		}
		return f, nil
	})
}

func (p *plugins) find(kind jinja.PluginKind, name string) (*jinja.Function, error) {
	ours, _ := p.builtins.Find(kind, name) // the engine words the error, if no one else has the name
	collection, short, _ := fqcn.Split(fqcn.Candidates(name, nil)[0])
	if collection == fqcn.Legacy {
		defined, err := p.inPluginDirs(kind, short, ours != nil)
		if err != nil {
			return nil, err
		}
		if defined {
			return p.python(kind, short), nil
		}
	}
	switch {
	case ours == nil:
		return p.routed(kind, name)
	case collection != fqcn.Legacy && collection != fqcn.Builtin:
		return p.withFallback(ours, kind, name, mayBeArguments), nil
	case kind == jinja.LookupPlugin && short == "config":
		return p.withFallback(ours, kind, fqcn.Builtin+".config", isUnknownSetting), nil
	}
	return ours, nil
}

// inPluginDirs reports whether a file in a plugin directory defines a short name.
func (p *plugins) inPluginDirs(kind jinja.PluginKind, name string, isBuiltin bool) (bool, error) {
	files := p.files.Value(kind, func() []pluginFile { return readFiles(p.bridge.Content, kind) })
	at := slices.IndexFunc(files, func(file pluginFile) bool { return file.mentions(name) })
	if at < 0 {
		// Where Python cannot tell, a name that no file even mentions keeps its usual meaning.
		if at = slices.IndexFunc(files, pluginFile.computesNames); at < 0 || isBuiltin && p.bridge.Check() != nil {
			return false, nil
		}
	}
	if err := p.bridge.Check(); err != nil || kind == jinja.LookupPlugin {
		return err == nil, needs(files[at].path, err)
	}
	names, err := p.shortNames.Get(kind, func() ([]any, error) {
		answer, err := p.ask("templating.short_names", value.DictOf("kind", string(kind)))
		names, _ := value.Items(answer)
		return names, err
	})
	return slices.Contains(names, any(name)), needs(files[at].path, err)
}

// needs adds what Python was needed for, if err says that it cannot run.
func needs(what string, err error) error {
	if errors.Is(err, plugin.ErrUnavailable) {
		return fmt.Errorf("it needs %s, but %w", what, err)
	}
	return err
}

// routed follows the redirects of a name that is not one of ours.
func (p *plugins) routed(kind jinja.PluginKind, name string) (*jinja.Function, error) {
	route, err := p.bridge.Content.Resolve(content.Kind(kind), name)
	if err != nil {
		return nil, err
	}
	for _, warning := range route.Deprecations {
		p.bridge.Log.Warn(warning)
	}
	if len(route.Names) > 1 {
		if ours, _ := p.builtins.Find(kind, route.Name()); ours != nil {
			return p.find(kind, route.Name())
		}
	}
	return p.inCollection(kind, route.Name())
}

// inCollection returns the plugin that has a full name in an installed collection, or nil.
func (p *plugins) inCollection(kind jinja.PluginKind, name string) (*jinja.Function, error) {
	return p.collections.Get(kindAndName{kind, name}, func() (*jinja.Function, error) {
		exists, err := p.exists(kind, name)
		if !exists || err != nil {
			return nil, err
		}
		return p.python(kind, name), nil
	})
}

func (p *plugins) exists(kind jinja.PluginKind, name string) (bool, error) {
	if kind == jinja.LookupPlugin {
		found, err := p.bridge.Content.Resolve(content.Lookup, name)
		if err != nil || found.Path == "" {
			return false, err
		}
		return true, needs(found.Path, p.bridge.Check())
	}
	collection, _, _ := fqcn.Split(name)
	_, installed := p.bridge.Content.Collection(collection)
	if isNewerCore := collection == fqcn.Builtin && p.bridge.Content.Minor() > rebuiltMinor; !installed && !isNewerCore {
		return false, nil
	}
	answer, err := p.ask("templating.exists", value.DictOf("kind", string(kind), "name", name))
	return answer == true, needs("the collection "+collection, err)
}

func (p *plugins) ask(question string, args *value.Dict) (any, error) {
	return p.bridge.Do(p.ctx, &plugin.Call{Name: question, Args: args})
}
