package scope

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"io/fs"
	"log/slog"
	"os"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// Files reads a project's YAML files, opening vaults and parsing each text once.
// It is safe for concurrent use.
type Files struct {
	config       *ansiblecfg.Config
	keys         *vault.Keyring
	log          *slog.Logger
	mergesHashes bool
	repeatedKeys string
	varsRoot     string // the setting playbook_vars_root
	badSetting   error  // reported by NewWorld

	documents once.Map[version, *yaml11.Document]
	firsts    once.Map[string, firstReading] // by path
	layers    once.Map[*yaml11.Document, *Layer]
	warnings  once.Warnings
}

// NewFiles returns a reader with the given settings and vault passwords. Any of them may be nil.
func NewFiles(config *ansiblecfg.Config, keys *vault.Keyring, log *slog.Logger) *Files {
	f := &Files{config: config, keys: keys, log: cmp.Or(log, slog.New(slog.DiscardHandler))}
	var invalid [3]error
	f.mergesHashes, invalid[0] = config.MergesHashes()
	f.repeatedKeys, invalid[1] = yaml11.RepeatedKeys(config)
	f.varsRoot, invalid[2] = setting.Choice(config, "PLAYBOOK_VARS_ROOT", "top", "bottom", "all")
	f.badSetting = cmp.Or(invalid[:]...)
	return f
}

// Document reads any YAML or JSON file.
func (f *Files) Document(path string) (*yaml11.Document, error) {
	return f.documents.Get(versionOf(path), func() (*yaml11.Document, error) {
		return yaml11.Load(path, f.yamlOptions())
	})
}

type firstReading struct {
	document *yaml11.Document
	stamp    cache.Stamp
}

// FirstDocument is Document for playbooks, task files and roles, which Ansible reads once a run.
func (f *Files) FirstDocument(path string) (*yaml11.Document, error) {
	stamp := cache.StampOf(path)
	first, err := f.firsts.Get(path, func() (firstReading, error) {
		document, err := f.Document(path)
		return firstReading{document, stamp}, err
	})
	if err != nil {
		f.firsts.Forget(path)
	} else if first.stamp != stamp {
		f.warnOfChange(path)
	}
	return first.document, err
}

func (f *Files) warnOfChange(path string) {
	f.Warn(path + " has changed, but as in Ansible the run keeps what it read first")
}

// version tells a file from its earlier self, since one task may write what the next includes.
type version struct {
	path  string
	stamp cache.Stamp
	sum   [sha256.Size]byte // only while the stamp is too new to be sure of
}

func versionOf(path string) version {
	v := version{path: path}
	if !system.IsFile(path) {
		return v // a pipe can be read only once
	}
	v.stamp = cache.StampOf(path)
	if !v.stamp.Settled() {
		text, _ := os.ReadFile(path) // loading it reports any failure
		v.sum = sha256.Sum256(text)
	}
	return v
}

// Vars reads a file of variables.
func (f *Files) Vars(path string) (*Layer, error) {
	return f.vars(path, f.Document)
}

func (f *Files) vars(path string, read func(path string) (*yaml11.Document, error)) (*Layer, error) {
	document, err := read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, diag.Place{File: path}.Wrap(fs.ErrNotExist)
	}
	if err != nil {
		return nil, err
	}
	return f.layers.Get(document, func() (*Layer, error) {
		vars, err := document.Vars()
		return &Layer{Vars: vars, File: document.File, Secret: document.Vaulted, document: document}, err
	})
}

// AllVars reads several files of variables at once.
func (f *Files) AllVars(paths []string) ([]*Layer, error) {
	return each.Parallel(paths, f.Vars)
}

// FirstVars is AllVars by the rule of [Files.FirstDocument].
func (f *Files) FirstVars(paths []string) ([]*Layer, error) {
	return each.Parallel(paths, func(path string) (*Layer, error) { return f.vars(path, f.FirstDocument) })
}

// Combine returns low updated by high, as the hash_behaviour setting says.
func (f *Files) Combine(low, high *value.Dict) *value.Dict {
	return hostdb.Combine(low, high, f.mergesHashes)
}

// Warn logs a message unless it has been logged before, since most would repeat for every host.
func (f *Files) Warn(message string, attributes ...any) {
	f.warnings.Warn(f.log, message, attributes...)
}

func (f *Files) yamlOptions() yaml11.Options {
	return yaml11.Options{Keys: f.keys, Log: f.log, RepeatedKeys: f.repeatedKeys}
}
