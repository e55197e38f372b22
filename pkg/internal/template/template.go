// Package template puts Ansible's template engine together from the evaluator in package jinja and
// the plugins in packages filters and lookups.
package template

import (
	"log/slog"

	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/filters"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/lookups"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// Options configure an engine. Each may be left out.
type Options struct {
	Config *ansiblecfg.Config
	Keys   *vault.Keyring
	Log    *slog.Logger
	// Hosts matches a pattern against the inventory, for the inventory_hostnames lookup.
	Hosts func(pattern string) ([]string, error)
	// Extensions are switched on beside those of the setting jinja2_extensions.
	Extensions []string
	// Reuse shares a costly result between hosts whose definitions are equal.
	Reuse bool
}

// NewEngine returns an engine with every built-in filter, test and lookup.
// [jinja.Engine.With] adds a project's own.
func NewEngine(o Options) *jinja.Engine {
	library := filters.Library()
	library.Lookups = lookups.New(o.Lookups())
	extensions := o.Config.List(setting.Of("DEFAULT_JINJA2_EXTENSIONS"))
	return jinja.NewEngine(jinja.Options{
		Library: library, Log: o.Log, Reuse: o.Reuse, Extensions: append(extensions, o.Extensions...),
		AllowBrokenConditionals: o.isOn("ALLOW_BROKEN_CONDITIONALS"),
		NoEmbeddedTemplates:     !o.isOn("ALLOW_EMBEDDED_TEMPLATES"),
		NoDeprecations:          !o.isOn("DEPRECATION_WARNINGS"),
		Decrypt: func(sealed value.Sealed) (string, error) {
			plain, err := o.Keys.Decrypt([]byte(sealed))
			return string(plain), err
		},
	})
}

// isOn reads a switch. As in Ansible, text that does not mean yes means no.
func (o Options) isOn(name string) bool {
	isOn, _ := o.Config.Bool(setting.Of(name))
	return isOn
}

// Lookups returns the part of the options that lookups and template files need.
func (o Options) Lookups() lookups.Options {
	return lookups.Options{Keys: o.Keys, Config: o.Config, Hosts: o.Hosts}
}
