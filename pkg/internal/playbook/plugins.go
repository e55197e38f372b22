package playbook

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// CheckPlugins refuses plays that need one of the project's own Python plugins, and warns of
// what would only change how the run is shown. Variables are followed as the host sees them.
// Action plugins are refused when their task is loaded.
func (l *Loader) CheckPlugins(plays []*Play, host string) error {
	for _, path := range l.world.Content.Files(content.Callback) {
		l.world.Files().Warn(path + ": callback plugins are not run")
	}
	if paths := l.world.Content.Files(content.Vars); len(paths) > 0 {
		return content.Unsupported(content.Vars, paths[0])
	}
	search := pluginSearch{plugins: l.templatePlugins(), words: regexp.MustCompile(`[A-Za-z_]\w*`), seen: map[any]bool{}}
	if len(search.plugins) == 0 {
		return nil
	}
	for _, play := range plays {
		playVars := play.Variables(play.Public)
		for _, t := range slices.Concat(flatten(slices.Concat(play.Sections[:]...)), slices.Concat(play.Handlers...)) {
			// Without variables the task's own text can still be searched.
			search.scope, _ = l.world.Scope(host, t.Variables(playVars))
			if err := search.task(t); err != nil {
				return err
			}
		}
	}
	return nil
}

// plugin is a filter, test or lookup that a Python file defines.
type plugin struct {
	kind       content.Kind
	name, path string
	use        *regexp.Regexp
}

func (l *Loader) templatePlugins() (plugins []plugin) {
	add := func(kind content.Kind, name, path, use string) {
		pattern := regexp.MustCompile(strings.ReplaceAll(use, "NAME", regexp.QuoteMeta(name)))
		plugins = append(plugins, plugin{kind, name, path, pattern})
	}
	for _, path := range l.world.Content.Files(content.Filter) {
		for _, name := range offered(path, "def filters") {
			add(content.Filter, name, path, `\|\s*NAME\b|\bmap\(\s*['"]NAME['"]`)
		}
	}
	for _, path := range l.world.Content.Files(content.Test) {
		for _, name := range offered(path, "def tests") {
			add(content.Test, name, path, `\bis\s+(not\s+)?NAME\b|\b(select|reject)\w*\([^)]*['"]NAME['"]`)
		}
	}
	for _, path := range l.world.Content.Files(content.Lookup) {
		add(content.Lookup, strings.TrimSuffix(filepath.Base(path), ".py"), path, `\b(lookup|query|q)\(\s*['"]NAME['"]`)
	}
	return plugins
}

// offered returns the keys of the mapping that a plugin's method returns, as far as text can tell.
func offered(path, method string) (names []string) {
	source, _ := os.ReadFile(path) // a plugin that cannot be read offers Ansible nothing either
	_, body, _ := strings.Cut(string(source), method)
	if end := regexp.MustCompile(`\n\s*(def|class) `).FindStringIndex(body); end != nil {
		body = body[:end[0]]
	}
	for _, match := range regexp.MustCompile(`['"](\w+)['"]\s*:|[(,]\s*(\w+)=`).FindAllStringSubmatch(body, -1) {
		names = append(names, match[1]+match[2])
	}
	return names
}

// pluginSearch follows a task's templates through the variables and files that they use.
type pluginSearch struct {
	plugins []plugin
	words   *regexp.Regexp
	scope   *scope.Scope
	seen    map[any]bool // templates and files
}

func (s *pluginSearch) task(t *Task) error {
	definitions := []any{t.call.Args}
	for name, settings := range t.Keywords {
		for _, setting := range settings {
			definitions = append(definitions, setting.Value)
			if name == "when" || name == "until" || strings.HasSuffix(name, "_when") {
				definitions = append(definitions, expressions(setting.Value, setting.Place))
			}
		}
	}
	if t.Action == "assert" || t.Action == "debug" {
		definitions = append(definitions, expressions(firstOf(t.prepared.RawArgs(), "that", "var"), t.Place))
	}
	if t.Action == "template" {
		definitions = append(definitions, s.templateFile(value.Field[string](t.prepared.RawArgs(), "src")))
	}
	return s.definition(value.Tuple(definitions))
}

// expressions returns conditions as the templates that they stand for.
func expressions(conditions any, at diag.Place) any {
	return value.MapLeaves(conditions, func(leaf any) any {
		return &value.Template{Source: "{{ " + source(leaf) + " }}", File: at.File, Line: at.Line}
	})
}

func (s *pluginSearch) templateFile(name string) any {
	if name == "" || s.scope == nil {
		return nil
	}
	path, err := s.scope.FindFile("templates", name)
	if err != nil || s.seen[path] {
		return nil
	}
	s.seen[path] = true
	text, _ := os.ReadFile(path) // the task will report it
	return &value.Template{Source: string(text), File: path, Line: 1}
}

func (s *pluginSearch) definition(definition any) (err error) {
	value.AnyLeaf(definition, func(leaf any) bool {
		if template, isTemplate := leaf.(*value.Template); isTemplate && !s.seen[template] {
			s.seen[template] = true
			err = s.template(template)
		}
		return err != nil
	})
	return err
}

func (s *pluginSearch) template(template *value.Template) error {
	for code, line := range jinjaCode(template.Source) {
		for _, p := range s.plugins {
			if strings.Contains(code, p.name) && p.use.MatchString(code) {
				at := diag.Place{File: template.File, Line: template.Line + line}
				return at.Wrap(content.Unsupported(p.kind, p.name+" ("+p.path+")"))
			}
		}
		if s.scope == nil {
			continue
		}
		for _, word := range s.words.FindAllString(code, -1) {
			if definition, defined := s.scope.Definition(word); defined {
				if err := s.definition(definition); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// jinjaCode yields what stands between a template's braces, with the number of lines before it.
func jinjaCode(text string) func(yield func(code string, line int) bool) {
	closers := map[string]string{"{{": "}}", "{%": "%}", "{#": "#}"}
	return func(yield func(string, int) bool) {
		for i, line := 0, 0; i+1 < len(text); i++ {
			closer, opens := closers[text[i:i+2]]
			if !opens {
				line += strings.Count(text[i:i+1], "\n")
				continue
			}
			code, _, _ := strings.Cut(text[i+2:], closer)
			if closer != "#}" && !yield(code, line) {
				return
			}
			i, line = i+len(code)+3, line+strings.Count(code, "\n")
		}
	}
}
