package bundle

import (
	"fmt"
	"os"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/modules"
)

// Packer makes bundles, each once. It is safe for concurrent use.
type Packer struct {
	finder   *modules.Finder
	cache    *cache.Cache
	bundles  once.Map[string, *Bundle]
	memo     memo
	warnOnce sync.Once
}

// inputs is all that a build asked of the disk.
type inputs struct {
	Files       cache.Stamps
	Collections map[string]string // the directory of each, or ""
}

// manifest says that a request gives a bundle as long as the inputs are unchanged.
type manifest struct {
	Bundle *Bundle
	Inputs inputs
}

// NewPacker returns a packer that keeps its zips in store.
func NewPacker(finder *modules.Finder, store *cache.Cache) *Packer {
	return &Packer{finder: finder, cache: store}
}

// Pack returns the bundle for a request. If the cache cannot be written, that is only a warning.
func (p *Packer) Pack(request Request) (*Bundle, error) {
	custom := p.finder.Content.PluginDirs(content.ModuleUtils)
	key := fmt.Sprintf("%q %q %q %v", p.finder.Core().Path, custom, request.Extras, request.Verbatim)
	for _, module := range request.Modules {
		key += fmt.Sprintf(" %q %q", module.Import, module.File.Path)
	}
	return p.bundles.Get(key, func() (*Bundle, error) {
		// Another build of this program may pack differently.
		program, _ := os.Executable()
		name := fmt.Sprint("bundle ", cache.StampOf(program), key)
		if bundle := p.recall(name); bundle != nil {
			return bundle, nil
		}
		return p.buildAndStore(name, newClosure(p.finder, custom, &p.memo), request)
	})
}

func (p *Packer) recall(name string) *Bundle {
	var known manifest
	if !p.cache.Recall(name, &known) || !known.Inputs.Files.AreCurrent() {
		return nil
	}
	for collection, then := range known.Inputs.Collections {
		if now, _ := p.finder.Content.Collection(collection); now != then {
			return nil
		}
	}
	data, err := p.cache.Get(known.Bundle.Digest)
	if err != nil {
		return nil
	}
	known.Bundle.Data, known.Bundle.Cached = data, true
	return known.Bundle
}

func (p *Packer) buildAndStore(name string, c *closure, request Request) (*Bundle, error) {
	c.exists(p.finder.Core().Join("release.py"))
	bundle, err := build(c, request)
	if err != nil {
		return nil, err
	}
	if bundle.Digest, err = p.cache.Put(bundle.Data); err != nil {
		p.warnOnce.Do(func() { p.finder.Log.Warn(err.Error() + "; each job will carry its payload") })
		return bundle, nil
	}
	bundle.Cached = true
	for _, stamp := range c.inputs.Files {
		if !stamp.Settled() {
			return bundle, nil
		}
	}
	p.cache.Remember(name, manifest{bundle, c.inputs})
	return bundle, nil
}
