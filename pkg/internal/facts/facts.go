// Package facts keeps hosts' facts from one run to the next, in a cache that Ansible can share.
package facts

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Gathered is the fact that gather_facts adds, so that smart gathering need not gather again.
const Gathered = "_ansible_facts_gathered"

// store is a cache plugin.
type store interface {
	// get returns nil for a host whose facts are missing or have expired.
	get(host string) (*value.Dict, error)
	set(host string, facts *value.Dict) error
	delete(host string) error
}

// Options say which cache to open.
type Options struct {
	Config  *ansiblecfg.Config
	Content *content.Index // its ansible-core decides the format of the files
	Log     *slog.Logger
}

// Cache is the one that fact_caching names. It is safe for concurrent use.
type Cache struct {
	store    store
	log      *slog.Logger
	warnings once.Warnings
}

// Open returns nil if facts last for one run only. It reads and creates nothing yet.
func Open(o Options) (*Cache, error) {
	name, origin, _ := o.Config.Lookup(setting.Of("CACHE_PLUGIN"))
	c := &Cache{log: cmp.Or(o.Log, slog.New(slog.DiscardHandler))}
	switch content.Short(name) {
	case "memory", "":
		return nil, nil
	case "jsonfile":
		folder, err := openFolder(o)
		if err == nil && folder.dir == "" { // as in Ansible, the run goes on
			c.log.Warn(fmt.Sprintf("%s: jsonfile needs a folder in fact_caching_connection, so facts last for one run", origin))
			return nil, nil
		}
		c.store = folder
		return c, err
	}
	return nil, fmt.Errorf("%s: %w", origin, content.Unsupported(content.Cache, name))
}

// Get returns a host's facts, or nil if it has none or they have expired.
func (c *Cache) Get(host string) (*value.Dict, error) {
	return c.store.get(host)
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
	if err := c.store.set(host, safe); err != nil {
		c.warnings.Warn(c.log, fmt.Sprintf("the facts of %s are not cached: %v", host, err))
	}
}

// Delete forgets a host's facts.
func (c *Cache) Delete(host string) error {
	return c.store.delete(host)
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
