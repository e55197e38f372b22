// Package facts keeps hosts' facts from one run to the next, in a cache that Ansible can share.
package facts

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/caches"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Gathered is the fact that gather_facts adds, so that smart gathering need not gather again.
const Gathered = "_ansible_facts_gathered"

// store is a cache plugin.
type store interface {
	// Get returns nil for a host whose facts are missing or have expired.
	Get(host string) (*value.Dict, error)
	Set(host string, facts *value.Dict) error
	Delete(host string) error
}

// Cache is the one that fact_caching names. It is safe for concurrent use.
type Cache struct {
	store
	log      *slog.Logger
	warnings once.Warnings
}

// Open returns the cache of a bridge's project, or nil if facts last for one run only. It reads, creates and starts
// nothing yet. As in Ansible, a run goes on, with a warning, without a plugin that cannot be loaded.
func Open(bridge *plugin.Bridge) (*Cache, error) {
	name, origin, isSet := bridge.Config.Lookup(setting.Of("CACHE_PLUGIN"))
	if !isSet || name == "" {
		return nil, nil
	}
	without := func(cause error) (*Cache, error) {
		bridge.Log.Warn(fmt.Sprintf("%s: facts last for one run, without the cache plugin %s: %v", origin, name, cause))
		return nil, nil
	}
	found, err := bridge.Content.Resolve(content.Cache, name)
	switch {
	case err != nil:
		return without(err)
	case found.Name() == fqcn.Builtin+".memory":
		return nil, nil
	case found.Name() == fqcn.Builtin+".jsonfile":
		files, err := openJSONFiles(bridge.Config, bridge.Content)
		if err == nil && files.dir == "" {
			return without(errors.New("it needs a directory in fact_caching_connection"))
		}
		return &Cache{store: files, log: bridge.Log}, err
	case bridge.Check() != nil:
		return without(bridge.Check())
	case found.Path == "":
		return without(fmt.Errorf("%s is not installed", found.Name()))
	}
	return &Cache{store: &caches.Plugin{Bridge: bridge, Name: name}, log: bridge.Log}, nil
}

// Set replaces a host's facts. As in Ansible, a cache that cannot be written is only warned about.
func (c *Cache) Set(host string, facts *value.Dict) {
	safe := facts.Filter(func(name string, v any) bool {
		isSafe := !isMarker(name) && !holdsMarker(v)
		if !isSafe {
			c.warnings.Warn(c.log, fmt.Sprintf("the fact %q is not cached, because it has a key that the cache reserves", name))
		}
		return isSafe
	})
	if err := c.store.Set(host, safe); err != nil {
		c.warnings.Warn(c.log, fmt.Sprintf("the facts of %s are not cached: %v", host, err))
	}
}

// isMarker reports whether a key makes Ansible read a cached dict as one of its own types. With such a dict a host
// could have its text trusted as a template.
func isMarker(key string) bool {
	return key == typeKey || key == "__ansible_vault" || key == "__ansible_unsafe"
}

func holdsMarker(v any) bool {
	if items, isList := value.Items(v); isList {
		return slices.ContainsFunc(items, holdsMarker)
	}
	dict, _ := v.(*value.Dict)
	for key, item := range dict.Pairs() {
		text := value.Str(key)
		if raw, isBytes := key.(value.Bytes); isBytes {
			text = string(raw)
		}
		if isMarker(text) || holdsMarker(item) {
			return true
		}
	}
	return false
}
