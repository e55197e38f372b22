// Package payload turns a task and a host's variables into a job that needs nothing else.
//
// [Builder.Prepare] checks a module call once. [Task.Build] then gives, for each host, either a
// job or, for what needs no host, a finished outcome.
//
// Ansible splits some tasks, such as copy, into several modules with the controller deciding in
// between. Here the controller does its part first, and the deciding travels to the host with the
// modules, so that every task is one job and one round trip.
package payload

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/hostpython"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/transport"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/bundle"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/modules"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// levelNotice is for what a user sees by default, though it is no warning.
const levelNotice = slog.LevelInfo + 2

// Options hold what is the same for all tasks. The zero value works.
type Options struct {
	// AnsibleRoot is the directory of ansible-core. If empty, it is found from the ansible program
	// on PATH. Without one, a small runtime of our own serves the simplest modules.
	AnsibleRoot string
	ModuleDirs  []string // searched for modules first
	PlaybookDir string   // holds library, module_utils and collections; the working directory if empty
	CacheDir    string   // the user's cache directory if empty
	Config      *ansiblecfg.Config
	Vault       *vault.Keyring // opens vaulted source files
	Defaults    record.Access  // over what Config says, becomes each job's Defaults
	Verbosity   int
	Log         *slog.Logger

	// Content is set by package play, which has found the installation already. Others leave it nil.
	Content *content.Index
	// CheckPlugins is set by package play too, which runs action plugins. It returns why it cannot.
	CheckPlugins func() error

	Inline   bool // put zips and files into the jobs
	Readable bool // keep the comments and documentation of Python sources
	Redact   bool // mask secrets, which makes jobs that are only good to read
}

// Builder prepares tasks. It is safe for concurrent use.
type Builder struct {
	options  Options
	finder   *modules.Finder
	packer   *bundle.Packer
	settings *value.Dict // Ansible's settings that modules are told of
	sources  sources
	defaults once.Map[string, []string] // a key of module_defaults to the full names that it covers
	rejected rejectList
	warnings once.Warnings
	notice   sync.Once

	transports transport.Catalog
}

// NewBuilder looks for Ansible. It reads no module yet.
func NewBuilder(options Options) (*Builder, error) {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	configured, err := access.Defaults(options.Config)
	if err != nil {
		return nil, err
	}
	options.Defaults = options.Defaults.Or(configured)
	if options.PlaybookDir, err = filepath.Abs(options.PlaybookDir); err != nil {
		return nil, err
	}
	store := cache.Open(options.CacheDir)
	index := options.Content
	if index == nil {
		where := content.Options{AnsibleRoot: options.AnsibleRoot, PlaybookDir: options.PlaybookDir, Config: options.Config, Cache: store}
		if index, err = content.Open(where); err != nil {
			return nil, err
		}
	}
	for _, dir := range options.ModuleDirs {
		index.AddModuleDir(dir)
	}
	b := &Builder{options: options, rejected: readRejectList(options)}
	b.finder = &modules.Finder{
		Content: index, Fallback: hostpython.OwnRuntime(), Log: options.Log,
		Actions: slices.Collect(maps.Keys(actions())),
	}
	b.packer = bundle.NewPacker(b.finder, store)
	b.sources.keys = options.Vault
	b.settings, err = moduleSettings(options, index.Installation)
	return b, err
}

// AddPluginDir makes the library and module_utils directories of a role or playbook count from now on.
func (b *Builder) AddPluginDir(dir string) {
	b.finder.Content.AddDir(dir)
}

func (b *Builder) pack(extras []string, members []*modules.Module) (*bundle.Bundle, error) {
	b.notice.Do(func() {
		installation := b.finder.Content.Installation
		if installation.Root != "" {
			b.finder.Content.WarnIfUntested(b.options.Log)
			return
		}
		cause := "ansible-core is not installed"
		if installation.Program != "" {
			cause = "cannot tell which ansible-core " + installation.Program + " runs (name it with --ansible-root)"
		}
		b.options.Log.Log(context.Background(), levelNotice, cause+", so the built-in module runtime is in use")
	})
	return b.packer.Pack(bundle.Request{Modules: members, Extras: extras, Verbatim: b.options.Readable})
}

// Installation is the ansible-core that supplies the modules. It is zero if there is none.
type Installation struct {
	Root    string // the directory of the ansible package
	Version string
}

// FindInstallation returns the ansible-core that a [Builder] would use for a value of [Options.AnsibleRoot].
func FindInstallation(ansibleRoot string) (Installation, error) {
	index, err := content.Open(content.Options{AnsibleRoot: ansibleRoot})
	if err != nil {
		return Installation{}, err
	}
	return Installation{index.Root, index.Version}, nil
}
