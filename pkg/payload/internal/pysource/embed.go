package pysource

import "strings"

// Embed is a file that a source asks to have packed with it, as ansible-core 2.21 allows.
type Embed struct {
	Package Import
	File    string
}

// findEmbed looks for the only form that counts: NAME = MANAGER.embed("package", "file"), outside any block.
func (f *File) findEmbed(tokens []token, line int) {
	if n := len(tokens); n > 2 && tokens[n-2].source == "," {
		tokens = tokens[:n-1]
	}
	if len(tokens) < 10 || tokens[1].source != "=" {
		return
	}
	call := tokens[len(tokens)-7:]
	if call[0].source != "." || call[1].source != "embed" || call[3].kind != text || call[5].kind != text {
		return
	}
	name := unquoted(call[3])
	module := strings.TrimLeft(name, ".")
	f.Embeds = append(f.Embeds, Embed{Import{Level: len(name) - len(module), Module: module, Line: line}, unquoted(call[5])})
}

func unquoted(t token) string {
	return strings.Trim(t.source[strings.IndexAny(t.source, `"'`):], `"'`)
}
