package plugin

import (
	"context"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Preload has the server call load(name) in a module of fleetpipe_plugins, once, so that later workers need not
// import that plugin. It is tried in a worker first, since one that hangs or crashes must not take the server along.
func (b *Bridge) Preload(ctx context.Context, module, name string) (any, error) {
	s, err := b.runningServer()
	if err != nil {
		return nil, err
	}
	return s.loaded.Get([2]string{module, name}, func() (any, error) {
		w, err := b.Fork(ctx, module)
		if err != nil {
			return nil, err
		}
		defer w.Close()
		call := &Call{Name: module + ".load", Args: value.DictOf("name", name)}
		if _, err := b.DoOn(ctx, w, call); err != nil {
			return nil, err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.ask(call.Name, call.Args)
	})
}
