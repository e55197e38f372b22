package hostload

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// input is one file or stream that is being read.
type input struct {
	name     string // for messages
	path     string // inventory_file, or "" for a stream
	text     []byte
	vaulted  bool
	document *yaml11.Document // if it is YAML
	// keyLine finds the line of a key. It is slow, so call it only for a message. INI and scripts have none.
	keyLine func(dict *value.Dict, key string) int
}

func (in *input) at(line int) diag.Place {
	return diag.Place{File: in.name, Line: line}
}

func (in *input) extension() string {
	return strings.ToLower(filepath.Ext(in.path))
}

func (in *input) atKey(dict *value.Dict, key any) diag.Place {
	if in.keyLine == nil {
		return in.at(0)
	}
	return in.at(in.keyLine(dict, value.Str(key)))
}

func (in *input) wrapAtKey(err error, dict *value.Dict, key string) error {
	if err == nil {
		return nil
	}
	return in.atKey(dict, key).WrapUnplaced(err)
}

func (in *input) layer(vars *value.Dict) hostdb.Layer {
	layer := hostdb.Layer{File: in.name, Vars: vars, Vaulted: in.vaulted}
	if keyLine := in.keyLine; keyLine != nil {
		layer.LineOf = func(name string) int { return keyLine(vars, name) }
	}
	return layer
}

// readStatic detects a file's format and then reads it. Ansible tries each format in turn; this accepts
// the same files, but reports only the error of the format that was meant.
func (l *loader) readStatic(in *input, raw []byte) (err error) {
	l.addToDigest(in.path, raw)
	if in.text, in.vaulted, err = yaml11.Text(raw, in.name, l.Keys); err != nil {
		return err
	}
	isStream, extension := in.path == "", in.extension()
	if extension == ".toml" || isStream && looksLikeTOML(in.text) {
		return l.ifEnabled("toml", in, l.readTOML)
	}
	opening := firstContent(in.text)
	mayBeYAML := slices.Contains(l.settings.sourceEndings, extension) || extension == ".config" && l.settings.enables("constructed")
	if !mayBeYAML || !couldStartMapping(opening) {
		return l.readOtherThanYAML(in, opening)
	}
	document, err := yaml11.Decode(in.text, in.name, l.yamlOptions())
	if err == nil {
		if top, isMapping := document.Value.(*value.Dict); isMapping && (looksLikeYAML(opening) || holdsGroup(top)) {
			in.document, in.keyLine = document, document.KeyLine
			return l.readMapping(in, top)
		}
	}
	if !looksLikeYAML(opening) {
		return l.readOtherThanYAML(in, opening)
	}
	if err == nil && document.Value == nil {
		return in.at(0).Errorf("the file holds an empty YAML document")
	}
	return cmp.Or(err, diag.WithHint(in.at(0).Errorf("a YAML inventory must be a mapping of group names"), yamlShapeHint))
}

func (l *loader) readOtherThanYAML(in *input, opening string) error {
	err := l.ifEnabled("ini", in, l.readINI)
	isNamedYAML := in.extension() != "" && slices.Contains(l.settings.sourceEndings, in.extension())
	switch {
	case err != nil && in.extension() == ".json" && strings.HasPrefix(opening, "/"):
		return diag.WithHint(in.at(0).Errorf("invalid JSON: it starts with a comment"), "remove it: JSON has no comments")
	case err != nil && isNamedYAML && !strings.ContainsAny(opening, "[=;"):
		_, asYAML := yaml11.Parse(in.text, in.name, yaml11.Options{})
		return cmp.Or(asYAML, err)
	case bytes.HasPrefix(in.text, []byte("#!")):
		return diag.WithHint(err, "if this is an inventory script, make it executable with chmod +x")
	case looksLikeYAML(opening):
		return diag.WithHint(err, "this looks like YAML, which is read only from a file that ends in .yml, .yaml, .json or has no extension")
	}
	return err
}

func (l *loader) readMapping(in *input, top *value.Dict) error {
	if plugin, _ := top.Get("plugin"); value.Truthy(plugin) {
		return l.readPlugin(in, top, value.Str(plugin))
	}
	if !looksLikeListing(top) {
		return l.ifEnabled("yaml", in, func(in *input) error { return l.readTree(in, top, yamlTree) })
	}
	if in.path == "" {
		return l.readListing(in, top, nil)
	}
	err := l.readTree(in, top, yamlTree)
	if top.Has(metaKey) {
		err = diag.WithHint(err, "this looks like the output of --list, which is read from standard input: -i - < "+in.name)
	}
	return err
}

// readPlugin reads a file that names its own plugin.
func (l *loader) readPlugin(in *input, top *value.Dict, name string) error {
	place, extension := in.atKey(top, "plugin"), in.extension()
	isConstructed := fqcn.Short(name) == "constructed" && l.isOwn(name)
	isFoundByAuto := l.settings.enables("auto") && (extension == ".yml" || extension == ".yaml" || in.path == "")
	switch {
	case isConstructed && (isFoundByAuto || l.settings.enables("constructed")):
		return l.readConstructed(in)
	case !isFoundByAuto:
		return place.Errorf("the name of a plugin's file must end in .yml or .yaml, and enable_plugins must allow the plugin")
	case in.path == "":
		return diag.WithHint(place.Errorf("the inventory plugin %s cannot read a stream", name), "name its file with -i")
	}
	taken, err := l.runPlugin(name, in.path)
	if !taken && err == nil {
		err = diag.WithHint(fmt.Errorf("the inventory plugin %s does not take this file", name),
			"most want its name to end in their own, as in prod.aws_ec2.yml")
	}
	return place.Wrap(err)
}

func (l *loader) ifEnabled(plugin string, in *input, read func(*input) error) error {
	if !l.settings.enables(plugin) {
		return in.at(0).Errorf("the file needs the %s plugin, which the setting enable_plugins leaves out", plugin)
	}
	return read(in)
}

// holdsGroup is false for INI that is a YAML mapping by accident, such as: oak note="a: b".
func holdsGroup(top *value.Dict) bool {
	for name, body := range top.All() {
		if _, isMapping := body.(*value.Dict); isMapping || body == nil || name == "plugin" {
			return true
		}
	}
	return false
}

// firstContent returns the first line that is neither blank nor a comment, trimmed.
func firstContent(text []byte) string {
	for line := range bytes.Lines(text) {
		for part := range bytes.SplitSeq(line, []byte("\r")) {
			if part = bytes.TrimSpace(part); len(part) > 0 && part[0] != '#' {
				return string(part)
			}
		}
	}
	return ""
}

// couldStartMapping saves a large INI file from being parsed as YAML first.
func couldStartMapping(line string) bool {
	return looksLikeYAML(line) || strings.Contains(line, ": ") || strings.HasSuffix(line, ":") || strings.IndexAny(line, "?&!") == 0
}

// looksLikeYAML reports whether a first line could not be meant as INI.
func looksLikeYAML(line string) bool {
	words := strings.Fields(line)
	if len(words) == 0 || line[0] == ';' {
		return false
	}
	switch word := words[0]; {
	case word == "---", word == "-", word == "%YAML", word[0] == '{', word == "[", strings.HasPrefix(word, `["`), strings.HasPrefix(word, "[{"):
		return true
	case strings.Contains(line, "=") || word[0] == '[':
		return strings.HasSuffix(word, ":") && !strings.HasSuffix(word, "::")
	}
	return strings.HasSuffix(line, ":") || strings.Contains(line, ": ") && !strings.Contains(line, "#") || strings.HasSuffix(words[0], ":")
}

func looksLikeTOML(text []byte) bool {
	return regexp.MustCompile(`(?m)^\[[^\]:]+\.(hosts|vars)[.\]]|\A(\s*#.*\n)*\s*\[[^\]:]+\]\s*^(hosts|vars|children)(\.\S+)?\s*=`).Match(text)
}

// looksLikeListing tells the JSON of --list, where members are lists, from a YAML inventory.
func looksLikeListing(top *value.Dict) bool {
	for _, group := range top.All() {
		_, isList := group.(*value.List)
		dict, _ := group.(*value.Dict)
		if isList || value.Field[*value.List](dict, "hosts") != nil || value.Field[*value.List](dict, "children") != nil {
			return true
		}
	}
	return top.Has(metaKey)
}
