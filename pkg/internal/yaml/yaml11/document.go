// Package yaml11 loads YAML as Ansible does: JSON first, then YAML with the types of version 1.1.
//
// yaml.v3 reads the syntax. Typing, merge keys, Ansible's tags and the limits are ours.
package yaml11

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/pasted"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
	"gopkg.in/yaml.v3"
)

// Options says how to load. The zero value suits a file that the user wrote.
type Options struct {
	// Data marks the text as untrusted, so that no part of it becomes a template.
	Data bool
	// NoJSON reads even valid JSON as YAML, where 1e3 is text.
	NoJSON bool
	// Scalar, if set, types plain scalars in place of the function of that name.
	Scalar func(text string) (any, error)
	// Keys opens a file that is encrypted as a whole.
	Keys *vault.Keyring
	// Log gets a warning for each repeated key.
	Log *slog.Logger
	// RepeatedKeys is what to do in place of that warning: "error" or "ignore".
	RepeatedKeys string
}

// RepeatedKeys reads the setting duplicate_dict_key, for [Options].
func RepeatedKeys(config *ansiblecfg.Config) (string, error) {
	return setting.Choice(config, "DUPLICATE_YAML_DICT_KEY", "warn", "error", "ignore")
}

// Document is a loaded file, which remembers where its parts were written.
type Document struct {
	Value   any
	File    string
	Vaulted bool

	text  []byte
	keys  map[*value.Dict][]keyAt
	items map[*value.List][]int
	line  int // where Value starts
	// locate, if set, fills keys and items. JSON is read without them, since few callers ask.
	locate func()
}

type keyAt struct {
	name string
	line int
}

// Load reads a file, as Decode does.
func Load(path string, o Options) (*Document, error) {
	raw, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Decode(raw, path, o)
}

// Decode loads the bytes of a file, which may have a byte order mark or be encrypted.
func Decode(raw []byte, file string, o Options) (*Document, error) {
	text, vaulted, err := Text(raw, file, o.Keys)
	if err != nil {
		return nil, err
	}
	document := &Document{File: file, Vaulted: vaulted, text: text, keys: map[*value.Dict][]keyAt{}, items: map[*value.List][]int{}}
	if err := document.parse(text, o); err != nil {
		return nil, err
	}
	return document, nil
}

// Text returns the bytes of a file as UTF-8, decrypted if the whole file is a vault.
func Text(raw []byte, file string, keys *vault.Keyring) (text []byte, vaulted bool, err error) {
	text, err = textfile.Decode(raw)
	if vaulted = err == nil && vault.IsEncrypted(text); vaulted {
		if text, err = keys.Decrypt(text); err == nil {
			text, err = textfile.Decode(text)
		}
	}
	return text, vaulted, diag.Place{File: file}.Wrap(err)
}

// Parse loads text that holds one document. Text with none gives nil.
func Parse(text []byte, file string, o Options) (any, error) {
	document := &Document{File: file}
	if err := document.parse(text, o); err != nil {
		return nil, err
	}
	return document.Value, nil
}

// ParseAll loads every document of a YAML stream.
func ParseAll(text []byte, file string, o Options) ([]any, error) {
	stream, err := readStream(text, file)
	if err != nil {
		return nil, err
	}
	return each.Try(stream.documents, func(root *yaml.Node) (any, error) {
		return newBuilder(&Document{File: file}, stream, o).build(root.Content[0])
	})
}

func (d *Document) parse(text []byte, o Options) error {
	var jsonErr error
	if !o.NoJSON {
		if d.Value, jsonErr = parseJSON(text, d.File, o); jsonErr == nil {
			d.locate = sync.OnceFunc(func() { d.locateJSON(text) })
			return nil
		}
	}
	stream, err := readStream(text, d.File)
	switch {
	case err != nil && jsonErr != nil && meantAsJSON(text, d.File):
		return explained(jsonErr, text, d.File)
	case err != nil || len(stream.documents) == 0:
		return err
	case len(stream.documents) > 1:
		return diag.WithHint(errorAt(d.File, stream.documents[1].Line, "a second YAML document starts here"),
			"a file holds one document: remove this ---")
	}
	if fault := pasted.NoBreakSpace(text, d.File); fault != nil && o.Log != nil {
		o.Log.Warn(fault.Error()+", and is read as part of a text", "hint", diag.Hint(fault))
	}
	root := stream.documents[0].Content[0]
	d.line = root.Line
	d.Value, err = newBuilder(d, stream, o).build(root)
	return err
}

// Vars returns the document as a file of variables, which is a mapping or is empty.
func (d *Document) Vars() (*value.Dict, error) {
	if dict, ok := d.Value.(*value.Dict); ok {
		return dict, nil
	}
	if !value.Truthy(d.Value) {
		return &value.Dict{}, nil
	}
	kind := "a single value"
	if _, isList := d.Value.(*value.List); isList {
		kind = "a list"
	} else if fault := pasted.Fault(d.text, d.File); fault != nil {
		return nil, fault
	}
	return nil, diag.WithHint(errorAt(d.File, d.line, "a file of variables must hold a mapping, but this is %s", kind),
		"write each variable as name: value")
}

// Mentions reports whether a word is anywhere in the file.
func (d *Document) Mentions(word string) bool {
	return bytes.Contains(d.text, []byte(word))
}

// KeyLine returns the line of a key of any dict inside the document, or 0 if that is unknown.
func (d *Document) KeyLine(dict *value.Dict, key string) int {
	if d == nil {
		return 0
	}
	if d.locate != nil {
		d.locate()
	}
	for _, at := range slices.Backward(d.keys[dict]) {
		if at.name == key {
			return at.line
		}
	}
	return 0
}

// ItemLine returns the line of an item of any list inside the document, or 0 if that is unknown.
func (d *Document) ItemLine(list *value.List, i int) int {
	if d != nil && d.locate != nil {
		d.locate()
	}
	if d == nil || i >= len(d.items[list]) {
		return 0
	}
	return d.items[list][i]
}

// explained returns the likely cause of a syntax error in a file, or else the error.
func explained(err error, text []byte, file string) error {
	if err == nil || file == "" {
		return err
	}
	return cmp.Or(pasted.Fault(text, file), err)
}

// errorAt keeps the line even when the text came from no file.
func errorAt(file string, line int, format string, args ...any) error {
	if file == "" && line > 0 {
		return fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
	}
	return diag.Place{File: file, Line: line}.Errorf(format, args...)
}
