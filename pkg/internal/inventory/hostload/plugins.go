package hostload

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/constructed"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/sources"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/templating"
	"github.com/fleetpipe/fleetpipe/pkg/internal/source"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// ownPlugins are the inventory plugins whose work this package does.
var ownPlugins = []string{"advanced_host_list", "auto", "constructed", "host_list", "ini", "script", "toml", "yaml"}

// isOwn reports whether a name means one of ownPlugins, and not a project's plugin that takes its place.
func (l *loader) isOwn(name string) bool {
	_, isFull := fqcn.BuiltinName(name)
	return slices.Contains(ownPlugins, fqcn.Short(name)) &&
		(isFull || l.Bridge.Content.File(content.Inventory, fqcn.Legacy+"."+fqcn.Short(name)) == "")
}

// formatOf returns the first of ownPlugins that could take a file.
func (l *loader) formatOf(path string, info fs.FileInfo) string {
	switch extension := filepath.Ext(path); {
	case info.Mode()&0o111 != 0 && l.settings.enables("script"):
		return "script"
	case (extension == ".yml" || extension == ".yaml") && l.settings.enables("auto"):
		return "auto"
	case extension == ".toml":
		return "toml"
	case extension != "" && slices.Contains(l.settings.Endings, extension):
		return "yaml"
	}
	return "ini"
}

// withPlugins reads a source with the first enabled plugin that takes it and does not fail. Read stands for all
// of ownPlugins, and has its turn where the setting lists format.
func (l *loader) withPlugins(path, format string, read func() error) (failure error) {
	defer func() { l.done = append(l.done, path) }()
	var ownFailure error
	for _, name := range append(slices.Clip(l.settings.plugins), fqcn.Builtin+"."+format) {
		if !l.isOwn(name) {
			taken, err := l.tryPlugin(name, path)
			if taken || errors.Is(err, plugin.ErrUnavailable) {
				return err
			}
			failure = cmp.Or(failure, err)
		} else if fqcn.Short(name) == format && ownFailure == nil {
			if ownFailure = read(); ownFailure == nil {
				return nil
			}
		}
	}
	return cmp.Or(failure, ownFailure)
}

// tryPlugin passes over a plugin that is enabled but not installed, as Ansible does.
func (l *loader) tryPlugin(name, path string) (taken bool, err error) {
	taken, err = l.runPlugin(name, path)
	if errors.Is(err, content.ErrNotFound) {
		l.warn(diag.Place{}, "enable_plugins: %v", err)
		return false, nil
	}
	return taken, diag.Place{File: path}.Wrap(err)
}

// runPlugin lets a Python plugin add a source to the inventory, and reports whether it has.
func (l *loader) runPlugin(name, path string) (taken bool, err error) {
	parsed, err := l.plugins.Parse(sources.Source{Plugin: name, Path: path, Earlier: l.done, SoFar: l.SoFar, Fresh: l.stage == refreshing})
	if parsed != nil {
		l.addToDigest(name, parsed.Fingerprint)
		err = l.addParsed(parsed, hostdb.Layer{File: path, Vaulted: parsed.Secret})
	}
	if err != nil && !errors.Is(err, content.ErrNotFound) {
		err = fmt.Errorf("the inventory plugin %s: %w", name, err)
	}
	return parsed != nil, err
}

func (l *loader) addParsed(parsed *sources.Inventory, layer hostdb.Layer) error {
	hosts, groups := map[string]*hostdb.Host{}, map[string]*hostdb.Group{}
	for _, given := range parsed.Hosts {
		host, _, err := l.Host(given.Name, layer.File)
		if err != nil {
			return err
		}
		hosts[given.Name], layer.Vars = host, given.Vars
		l.SetHostVars(host, layer)
	}
	for _, given := range parsed.Groups {
		group, err := l.Group(given.Name)
		if err != nil {
			return err
		}
		groups[given.Name], group.Priority, layer.Vars = group, given.Priority, given.Vars
		if err := l.SetGroupVars(group, layer); err != nil {
			return err
		}
	}
	for _, given := range parsed.Groups {
		for _, name := range given.Hosts {
			if host := hosts[name]; host != nil {
				l.Join(groups[given.Name], host)
			}
		}
		for _, name := range given.Children {
			if child := groups[name]; child != nil {
				if err := l.AddChild(groups[given.Name], child); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// saveAnswers keeps what plugins have answered, so that a later stage need not ask them. It names them in field.
func (l *Loaded) saveAnswers(field *value.Dict) {
	kept, digest := snapshot(l.plugins.Kept()), sha256.New()
	if len(kept) == 0 {
		return
	}
	for _, question := range slices.Sorted(maps.Keys(kept)) {
		fmt.Fprintf(digest, "%q %d\n%s", question, len(kept[question]), kept[question])
	}
	name := hex.EncodeToString(digest.Sum(nil)[:digestBytes])
	source.Answers.Set(field, name)
	if err := kept.save(name); err != nil {
		l.log.Warn(fmt.Sprintf("later stages will run the inventory's plugins again, because their answers were not saved: %v", err))
	}
}

// savedAnswers returns what is left of those that field names. A plugin is asked again for any that is missing.
func savedAnswers(field *value.Dict) snapshot {
	if !source.Answers.In(field) {
		return nil
	}
	kept, _ := readSnapshot(source.Answers.Of(field))
	return kept
}

// VarsFiles returns the files of the vars plugins that the records of a source field were made with.
func VarsFiles(field *value.Dict) []string {
	return textsAt(field, string(source.VarsPlugins))
}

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
