package ansiblecfg

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/boolean"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pypath"
)

// Setting lists the places that can give one value. The first that is set wins, Env before INI.
type Setting struct {
	Env     []string
	INI     []string // each is "section.key"
	Default string
}

// Defaults returns the most common kind of setting: a key under [defaults] and one variable.
func Defaults(key, env, fallback string) Setting {
	return Setting{Env: []string{env}, INI: []string{"defaults." + key}, Default: fallback}
}

// Origin is where a value came from. The zero Origin is the setting's default.
type Origin struct {
	Env  string
	File string
	Line int
}

func (o Origin) String() string {
	switch {
	case o.Env != "":
		return o.Env
	case o.File != "":
		return diag.Place{File: o.File, Line: o.Line}.String()
	}
	return "default"
}

// Lookup returns a setting's text and origin, and whether anything but the default gave it.
func (c *Config) Lookup(s Setting) (text string, origin Origin, set bool) {
	text, origin = c.raw(s)
	if origin.File != "" {
		text = kv.Unquote(text)
	}
	return text, origin, origin != Origin{}
}

func (c *Config) raw(s Setting) (string, Origin) {
	if c == nil {
		return s.Default, Origin{}
	}
	for _, name := range s.Env {
		if text, ok := c.lookupEnv(name); ok {
			return text, Origin{Env: name}
		}
	}
	for _, name := range s.INI {
		section, key, _ := strings.Cut(name, ".")
		if text, line, ok := c.ini.Find(section, key); ok {
			return strings.TrimSpace(text), Origin{File: c.file, Line: line}
		}
	}
	return s.Default, Origin{}
}

// String returns a setting as text.
func (c *Config) String(s Setting) string {
	text, _, _ := c.Lookup(s)
	return text
}

// Bool returns a setting that is true or false. Empty text is false.
func (c *Config) Bool(s Setting) (bool, error) {
	text, origin := c.raw(s)
	if boolean.IsYes(text) {
		return true, nil
	}
	// Ansible takes all other text as false. We do so only where false is clearly meant, as in: no # a comment
	word, _, _ := strings.Cut(text, "#")
	word = kv.Unquote(strings.TrimSpace(word))
	if truth, ok := boolean.Parse(word); ok && !truth || word == "" {
		return false, nil
	}
	return false, invalid("true or false", text, origin)
}

// Int returns a setting that is a whole number. One that is unset and has no default is 0.
func (c *Config) Int(s Setting) (int, error) {
	number, err := c.Float(s)
	if err != nil || number != math.Trunc(number) || math.Abs(number) > math.MaxInt32 {
		text, origin, _ := c.Lookup(s)
		return 0, invalid("a whole number", text, origin)
	}
	return int(number), nil
}

// Float returns a setting that is a number. One that is unset and has no default is 0.
func (c *Config) Float(s Setting) (float64, error) {
	text, origin, set := c.Lookup(s)
	if !set && text == "" {
		return 0, nil
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		return 0, invalid("a number", text, origin)
	}
	return number, nil
}

func invalid(want, text string, origin Origin) error {
	err := fmt.Errorf("%s: want %s, found %q", origin, want, text)
	if strings.Contains(text, "#") {
		return diag.WithHint(err, "in ansible.cfg a comment after a value starts with ; and not with #")
	}
	return err
}

// List returns the items of a setting that commas separate.
func (c *Config) List(s Setting) []string {
	text, _ := c.raw(s)
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = kv.Unquote(strings.TrimSpace(item)); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Path returns a setting as an absolute path, with ~ and $NAME expanded, or "" if it is empty.
// A relative path in ansible.cfg starts at that file's directory.
func (c *Config) Path(s Setting) string {
	text, origin := c.raw(s)
	return c.resolve(text, origin)
}

// Paths is Path for a list. Ansible separates search paths with ":" and inventories with ",".
func (c *Config) Paths(s Setting, separator string) []string {
	text, origin := c.raw(s)
	var paths []string
	for item := range strings.SplitSeq(text, separator) {
		if path := c.resolve(strings.TrimSpace(item), origin); path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

func (c *Config) resolve(path string, origin Origin) string {
	if path == "" {
		return ""
	}
	here, _ := os.Getwd() // without one, the path stays relative
	path = c.expand(strings.ReplaceAll(path, "{{CWD}}", here))
	switch {
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	case origin.File != "":
		return filepath.Join(filepath.Dir(origin.File), path)
	}
	return filepath.Join(here, path)
}

func (c *Config) expand(path string) string {
	if c == nil {
		return pypath.Expand(path, os.LookupEnv)
	}
	return pypath.Expand(path, c.lookupEnv)
}
