package hostload

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/constructed"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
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
	engine := template.NewEngine(template.Options{Config: l.Config, Keys: l.Keys, Log: l.Log, Extensions: extensions})
	return engine.NewSession(jinja.SessionOptions{Effects: true})
}
