package bundle

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/modules"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/pysource"
)

// addEmbeds takes in the files that a source embeds. They are packed as they are, and not scanned.
func (c *closure) addEmbeds(m *member) error {
	const manager = coreUtils + ".embed"
	if len(m.scan.Embeds) == 0 || !slices.ContainsFunc(m.scan.Imports, func(statement pysource.Import) bool {
		origin := absoluteName(m, statement)
		return origin == manager || origin+"."+statement.Name == manager
	}) {
		return nil
	}
	for _, embed := range m.scan.Embeds {
		name := absoluteName(m, embed.Package)
		dir, found := c.dirOf(name)
		file := dir.Join(embed.File)
		if !found || !filepath.IsLocal(embed.File) || !c.exists(file) {
			return diag.Place{File: m.origin.Path, Line: embed.Package.Line}.Errorf("cannot find %s in %s, which is embedded here", embed.File, name)
		}
		data, err := file.Read()
		if err != nil {
			return err
		}
		c.embedded[path.Join(strings.ReplaceAll(name, ".", "/"), embed.File)] = string(data)
		if err := c.addPackage(name); err != nil {
			return err
		}
	}
	return nil
}

// dirOf returns the directory of a package of ansible-core or of a collection.
func (c *closure) dirOf(name string) (modules.File, bool) {
	switch parts := strings.Split(name, "."); {
	case parts[0] == "ansible":
		return c.finder.Core().Join(path.Join(parts[1:]...)), true
	case parts[0] == "ansible_collections" && len(parts) >= 3:
		collection := parts[1] + "." + parts[2]
		dir, installed := c.finder.Content.Collection(collection)
		c.inputs.Collections[collection] = dir
		return modules.File{Path: dir}.Join(path.Join(parts[3:]...)), installed
	}
	return modules.File{}, false
}
