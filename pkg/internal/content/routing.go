package content

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
)

// Route is what a collection's runtime.yml says about one plugin. The zero Route says nothing.
type Route struct {
	Redirect     string  `yaml:"redirect"`
	ActionPlugin string  `yaml:"action_plugin"`
	Deprecation  *Notice `yaml:"deprecation"`
	Tombstone    *Notice `yaml:"tombstone"`
}

// Notice is what a collection says about a deprecated or removed plugin.
type Notice struct {
	Text string `yaml:"warning_text"`
}

// table is one runtime.yml, which is parsed only when it has to be.
type table struct {
	path   string
	keys   map[string]bool
	digest func() string
	parsed func() (*runtimeFile, error)
	routes once.Map[string, Route] // by kind and name
}

// runtimeFile leaves its entries undecoded, so that an odd one spoils no other.
type runtimeFile struct {
	Routing map[Kind]yaml.Node `yaml:"plugin_routing"`
	Groups  map[string][]any   `yaml:"action_groups"`
}

// Route looks up what a collection says about one of its names.
func (x *Index) Route(collection string, kind Kind, name string) (Route, error) {
	t, err := x.table(collection)
	if err != nil || !t.keys[name] {
		return Route{}, err
	}
	key := string(kind) + " " + name
	return t.routes.Get(key, func() (route Route, err error) {
		entry := fmt.Sprint("route ", t.digest(), " ", key)
		if x.cache.Recall(entry, &route) {
			return route, nil
		}
		if route, err = t.route(kind, name); err != nil {
			return Route{}, err
		}
		x.cache.Remember(entry, route)
		return route, nil
	})
}

// RoutingFile returns the path at which a collection's runtime.yml is or would be, or "" if it is not installed.
func (x *Index) RoutingFile(collection string) string {
	if collection == fqcn.Builtin && x.Root != "" {
		return filepath.Join(x.Root, "config", "ansible_builtin_runtime.yml")
	}
	if dir, installed := x.Collection(collection); installed {
		return filepath.Join(dir, "meta", "runtime.yml")
	}
	return ""
}

// possibleKeys returns each word that stands before a colon in a YAML text. That is far quicker
// than parsing it, and rules out most names.
func possibleKeys(text string) map[string]bool {
	keys := make(map[string]bool, strings.Count(text, ":")/2)
	for piece := range strings.SplitSeq(text, ":") {
		piece = strings.TrimRight(piece, " \t\r\n\"'")
		start := len(piece)
		for start > 0 && piece[start-1] > '\'' && piece[start-1] != ',' && piece[start-1] != '{' {
			start--
		}
		keys[piece[start:]] = true
	}
	return keys
}

func (t *table) route(kind Kind, name string) (route Route, err error) {
	file, err := t.parsed()
	if err != nil {
		return Route{}, err
	}
	entries := file.Routing[kind].Content
	for i := 0; i+1 < len(entries); i += 2 {
		if entries[i].Value == name {
			route = Route{} // the last of two entries counts
			err = diag.Place{File: t.path, Line: entries[i].Line}.Wrap(entries[i+1].Decode(&route))
		}
	}
	return route, err
}

func (x *Index) table(collection string) (*table, error) {
	return x.tables.Get(collection, func() (*table, error) {
		path := x.RoutingFile(collection)
		text, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		return &table{
			path: path, keys: possibleKeys(string(text)),
			digest: sync.OnceValue(func() string { return cache.Digest(text) }),
			parsed: sync.OnceValues(func() (*runtimeFile, error) {
				var file runtimeFile
				return &file, diag.Place{File: path}.Wrap(yaml.Unmarshal(text, &file))
			}),
		}, nil
	})
}

// ActionGroup returns the full names of the modules in a group such as "amazon.aws.aws",
// with those of the groups that it extends. A name without a collection is one of ansible-core's.
func (x *Index) ActionGroup(name string) (members []string, found bool, err error) {
	return x.actionGroup(qualify(name, fqcn.Builtin), map[string]bool{})
}

func (x *Index) actionGroup(name string, seen map[string]bool) (members []string, found bool, err error) {
	if seen[name] {
		return nil, true, nil
	}
	seen[name] = true
	collection, short, _ := fqcn.Split(name)
	t, err := x.table(collection)
	if err != nil {
		return nil, false, err
	}
	file, err := t.parsed()
	if err != nil {
		return nil, false, err
	}
	entries, found := file.Groups[short]
	if !found {
		entries, found = file.Groups[name]
	}
	for _, entry := range entries {
		if member, ok := entry.(string); ok {
			members = append(members, qualify(member, collection))
		}
		for _, extended := range extendedGroups(entry) {
			more, _, err := x.actionGroup(qualify(extended, collection), seen)
			if err != nil {
				return nil, false, err
			}
			members = append(members, more...)
		}
	}
	return members, found, nil
}

func extendedGroups(entry any) []string {
	fields, _ := entry.(map[string]any)
	metadata, _ := fields["metadata"].(map[string]any)
	switch groups := metadata["extend_group"].(type) {
	case string:
		return []string{groups}
	case []any:
		return each.Map(groups, func(group any) string { return fmt.Sprint(group) })
	}
	return nil
}

func qualify(name, collection string) string {
	if strings.Count(name, ".") >= 2 {
		return name
	}
	return collection + "." + name
}
