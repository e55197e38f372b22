// Package pysource reads just enough of a Python file to list its imports and to drop its prose.
package pysource

import (
	"slices"
	"strings"
)

// Import is one name that an import statement asks for.
type Import struct {
	Level  int    // the leading dots
	Module string // dotted; empty in "from . import x"
	Name   string // what is taken from Module, or "" if the module itself is imported
	Nested bool   // inside a block, so it may never run, or be allowed to fail
	Line   int
}

// File is a scanned Python source.
type File struct {
	Imports []Import
	Embeds  []Embed

	source string
	edits  []edit
}

// edit replaces a stretch of the source, less its line breaks.
type edit struct {
	start, end int
	with       string
}

// placeholder is not empty because dataclasses work out a docstring for a class that has none.
const placeholder = `"-"`

// Scan reads a source. It accepts anything; what is not Python has no imports that matter.
func Scan(source string) *File {
	file := &File{source: source}
	lex := lexer{source: source, at: len(source) - len(strings.TrimPrefix(source, "\ufeff"))}
	first := lex.at
	line, counted := 1, 0
	for tokens := lex.logicalLine(nil); len(tokens) > 0; tokens = lex.logicalLine(tokens[:0]) {
		start := tokens[0].start
		line, counted = line+strings.Count(source[counted:start], "\n"), start
		indented := start > first && source[start-1] != '\n'
		if !file.dropProse(tokens, indented) {
			file.findImports(tokens, indented, line)
		}
		if !indented {
			file.findEmbed(tokens, line)
		}
	}
	for _, comment := range lex.comments {
		if !strings.Contains(source[comment.start:comment.end], "coding") {
			file.edits = append(file.edits, comment)
		}
	}
	return file
}

// dropProse notes the edits for a line that is a docstring or a documentation block.
func (f *File) dropProse(tokens []token, indented bool) bool {
	if !indented && len(tokens) == 3 && isDocumentation(tokens[0].source) && tokens[1].source == "=" {
		tokens = tokens[2:]
	}
	if len(tokens) != 1 || tokens[0].kind != text {
		return false
	}
	prose := tokens[0]
	if prefix := prose.source[:strings.IndexAny(prose.source, `"'`)]; !strings.ContainsAny(prefix, "bB") {
		f.edits = append(f.edits, edit{prose.start, prose.end, placeholder})
	}
	return true
}

func isDocumentation(name string) bool {
	return name == "DOCUMENTATION" || name == "EXAMPLES" || name == "RETURN"
}

// findImports looks at each statement of a line: the first, and those after a semicolon or a colon.
func (f *File) findImports(tokens []token, nested bool, line int) {
	nested = nested || slices.Contains([]string{"if", "elif", "else", "try", "except", "finally", "for", "while", "with", "def", "class"}, tokens[0].source)
	for i, t := range tokens {
		if t.source != "import" && t.source != "from" || i > 0 && tokens[i-1].source != ";" && tokens[i-1].source != ":" {
			continue
		}
		statement := tokens[i:]
		if end := slices.IndexFunc(statement, func(t token) bool { return t.source == ";" }); end >= 0 {
			statement = statement[:end]
		}
		f.addImports(statement, Import{Nested: nested, Line: line})
	}
}

func (f *File) addImports(statement []token, base Import) {
	keyword := slices.IndexFunc(statement, func(t token) bool { return t.source == "import" })
	if keyword < 0 {
		return
	}
	if keyword > 0 {
		origin := dottedNames(statement[1:keyword])[0]
		base.Module = strings.TrimLeft(origin, ".")
		base.Level = len(origin) - len(base.Module)
	}
	for _, name := range dottedNames(statement[keyword+1:]) {
		found := base
		switch {
		case name == "":
			continue
		case keyword == 0:
			found.Module = name
		case name != "*":
			found.Name = name
		}
		f.Imports = append(f.Imports, found)
	}
}

// dottedNames reads "(a.b as c, d)" as a.b and d.
func dottedNames(tokens []token) []string {
	names, aliased := []string{""}, false
	for _, t := range tokens {
		switch t.source {
		case ",":
			names, aliased = append(names, ""), false
		case "as":
			aliased = true
		case "(", ")":
		default:
			if !aliased {
				names[len(names)-1] += t.source
			}
		}
	}
	return names
}

// Stripped returns the source without comments, docstrings and Ansible's documentation blocks.
// Every statement stays on its line, so tracebacks still point into the original.
func (f *File) Stripped() string {
	edits := slices.SortedFunc(slices.Values(f.edits), func(a, b edit) int { return a.start - b.start })
	var out strings.Builder
	out.Grow(len(f.source))
	done := 0
	for _, e := range edits {
		out.WriteString(f.source[done:e.start])
		out.WriteString(e.with)
		out.WriteString(strings.Repeat("\n", strings.Count(f.source[e.start:e.end], "\n")))
		done = e.end
	}
	out.WriteString(f.source[done:])
	return out.String()
}
