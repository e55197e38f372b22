package hostload

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/constructed"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/filters"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/lookups"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func (l *loader) readConstructed(in *input) error {
	l.evaluated = true
	plugin := constructed.Plugin{
		Document: in.document, Builder: l.Builder, Session: l.newSession(), Warn: l.warn,
		Dirs: l.dirs, YAML: l.yamlOptions(), Digest: l.contents,
	}
	return plugin.Apply()
}

func (l *loader) newSession(extensions ...string) *jinja.Session {
	library := filters.Library()
	library.Lookups = lookups.New(lookups.Options{Decrypt: l.Keys.Decrypt, Config: l.Config})
	engine := jinja.NewEngine(jinja.Options{Library: library, Extensions: extensions, Log: l.Log, Decrypt: func(sealed value.Sealed) (string, error) {
		plain, err := l.Keys.Decrypt([]byte(sealed))
		return string(plain), err
	}})
	return engine.NewSession(jinja.SessionOptions{Effects: true})
}
