package hostload

import (
	"context"

	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/constructed"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/templating"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
)

func (l *loader) readConstructed(in *input) error {
	l.evaluated = true
	engine := templating.NewFinder(context.Background(), l.Bridge, l.newEngine()).Engine()
	plugin := constructed.Plugin{
		Document: in.document, Builder: l.Builder, Session: engine.NewSession(jinja.SessionOptions{Effects: true}), Warn: l.warn,
		Dirs: l.dirs, YAML: l.yamlOptions(), Digest: l.contents,
	}
	return plugin.Apply()
}

func (l *loader) newEngine(extensions ...string) *jinja.Engine {
	return template.NewEngine(template.Options{Config: l.Config, Keys: l.Keys, Log: l.Log, Extensions: extensions})
}
