package templating

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
)

// pluginFile is what can be told of a file in a plugin directory without running it. Most files list their names
// in one plain dict, and then a project whose templates use none of those starts no Python.
type pluginFile struct {
	path     string
	names    []string // all that it defines, or if it computes them, those that it may well define
	computed bool
}

func (f pluginFile) mentions(name string) bool { return slices.Contains(f.names, name) }
func (f pluginFile) computesNames() bool       { return f.computed }

const (
	docstring = `(?:"""(?:[^"]|"[^"])*"""|'''(?:[^']|'[^'])*''')?\s*`
	entry     = `(?:'(\w+)'|"(\w+)")\s*:\s*[\w.]+\s*`
)

var (
	commentPattern = once.Regexp(`(?m)(^|[ \t])#.*$`)
	tablePattern   = once.Regexp(`\n[ \t]+def (?:filters|tests)\(\w*\)[^:\n]*:\s*` + docstring +
		`return\s*\{\s*((?:` + entry + `,?\s*)*)\}[ \t\r]*(?:\n|$)`)
	entryPattern    = once.Regexp(entry)
	functionPattern = once.Regexp(`\ndef (\w+)`)
	mentionPattern  = once.Regexp(`['"](\w+)['"]|[(,]\s*(\w+)=`)
)

func readFiles(index *content.Index, kind jinja.PluginKind) (files []pluginFile) {
	for _, path := range index.Files(content.Kind(kind)) {
		if kind == jinja.LookupPlugin {
			files = append(files, pluginFile{path: path, names: []string{strings.TrimSuffix(filepath.Base(path), ".py")}})
			continue
		}
		source, err := os.ReadFile(path)
		names, computed := namesIn(string(source), kind)
		files = append(files, pluginFile{path, names, computed || err != nil}) // Ansible's loader reports the error
	}
	return files
}

// namesIn reads the source of a file of filters or tests.
func namesIn(source string, kind jinja.PluginKind) (names []string, computed bool) {
	class, method := "FilterModule", "def filters("
	if kind == jinja.TestPlugin {
		class, method = "TestModule", "def tests("
	}
	code := "\n" + commentPattern().ReplaceAllString(source, "")
	table := tablePattern().FindStringSubmatch(code)
	isPlain := table != nil && strings.Contains(table[0], method) && strings.Count(code, method) == 1 &&
		strings.Count(code, class) == 1 && lastClassBefore(code, table[0]) == class
	if isPlain {
		return matches(entryPattern(), table[1]), false
	}
	_, body, _ := strings.Cut(code, method)
	return append(matches(functionPattern(), code), matches(mentionPattern(), body)...), true
}

// matches returns the name in each match, which is in the one group that took part.
func matches(pattern *regexp.Regexp, text string) []string {
	return each.Map(pattern.FindAllStringSubmatch(text, -1), func(match []string) string { return strings.Join(match[1:], "") })
}

// lastClassBefore returns the name of the class that a method, given by its text, is in.
func lastClassBefore(code, method string) string {
	before, _, _ := strings.Cut(code, method)
	start := strings.LastIndex(before, "\nclass ")
	if start < 0 {
		return ""
	}
	header := before[start+len("\nclass "):]
	return header[:max(strings.IndexAny(header, "(:"), 0)]
}
