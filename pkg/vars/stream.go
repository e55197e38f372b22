// Package vars gives each host's variables as a task in Ansible would see them.
//
// A [Stream] reads host records and adds roles, vars files, a playbook, facts and extra vars in
// Ansible's order of precedence. To get one variable, or to render a string, for each host:
//
//	inv, err := inventory.Load(inventory.Options{Sources: []string{"hosts.ini"}})
//	stream, err := vars.Open(inv.All(), vars.Options{ExtraVars: []string{"port=8080"}})
//	for host, err := range stream.All() {
//		port, defined, err := stream.Get(host, "port")
//		url, err := stream.RenderString(host, "http://{{ inventory_hostname }}:{{ port }}")
//	}
//
// [Stream.Resolve] renders all of a record's templates into it, [Stream.Render] renders a file,
// and [Stream.Using] lends a [Scope] for anything else. Each takes a record from [Stream.All].
// Values have the types of package [value].
//
// The inventory is loaded again only when a template first uses groups or hostvars.
package vars

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/plugins"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// Options say what a stage adds to the records' variables. The zero value adds nothing.
type Options struct {
	Config *ansiblecfg.Config
	Vault  *vault.Keyring
	Log    *slog.Logger
	// Context, if not nil, stops the lookups that are running when it ends. Their variables fail.
	Context context.Context
	// Plugins runs Python plugins. If it is nil, a template that needs one fails.
	Plugins *plugins.Runtime

	ExtraVars []string // the arguments of -e
	Roles     []string // names or directories
	VarsFiles []string
	Playbook  string   // each host gets the variables of the first play that selects it
	Plays     []string // shell patterns for the names of the plays that count
	// AllPlays makes [Stream.All] give a record for each host and each play that selects it.
	AllPlays bool
	FactsDir string // a jsonfile fact cache, what `ansible -m setup --tree` wrote, or a file of saved records
	// PlaybookDir supplies group_vars and host_vars. It defaults to Playbook's, else the records'.
	PlaybookDir string
	// AnsibleRoot is the directory of ansible-core, beside which collections are installed.
	// If empty, it is found from the ansible program on PATH.
	AnsibleRoot string
	CacheDir    string // the user's cache directory if empty

	// Fresh drops the values that an earlier stage rendered. Adding any variables implies it.
	Fresh bool
	// HoldEffects fails each variable whose lookups would run a command, fetch or write.
	HoldEffects bool
	// Explain must be set for [Stream.Explain].
	Explain bool

	Access      record.Access // what ansible_user and its kin are when no variable says
	Check, Diff bool
	Magic       *value.Dict // further magic variables of the run, such as ansible_run_tags
}

func (o *Options) addsPlay() bool {
	return o.Playbook != "" || len(o.Roles) > 0 || len(o.VarsFiles) > 0
}

func (o *Options) addsDefinitions() bool {
	return o.addsPlay() || len(o.ExtraVars) > 0
}

// Scope is one host's variables for one task. It is for one goroutine at a time. Nothing is
// rendered until it is asked for. These are its methods:
//
//	Host() string                                     the host's inventory name
//	Names() []string                                  every variable, magic ones included
//	Has(name) bool                                    whether a variable is defined; renders nothing
//	Get(name) (v any, defined bool, err error)        a variable's finished value
//	Definition(name) (any, bool)                      its definition, not rendered
//	Fact(name) (any, bool)                            ansible_facts[name]
//	Render(definition) (any, error)                   any definition's finished value
//	Condition(definition) (bool, error)               the truth of an expression, as in when
//	Lookup(name, terms) ([]any, error)                the items of the loop with_NAME
//	FindFile(directory, name) (string, error)            a file's path, as a task would find it
//	With(values *value.Dict) *Scope                   a child in which finished values beat all else
//	UsedSecret() bool                                 whether anything rendered so far drew on a vault
//	SetContext(ctx)                                   the end of ctx stops lookups that wait
//
// A plain string is data to Render. To render text, make it a definition with [value.Trusted].
// The other methods serve fleetpipe's own stages.
type Scope = scope.Scope

// Stream is a stage's input, with all that is needed to give its hosts' variables.
// It is safe for concurrent use.
type Stream struct {
	options    Options
	files      *scope.Files
	extra      []*scope.Layer
	facts      map[string]*value.Dict // by host, if they came from a file
	standalone bool

	reading sync.Mutex
	next    func() (*record.Record, error, bool)
	ahead   []*record.Record // read for hostvars, and not yet handed out
	failure error

	origins once.Map[originKey, *origin]
}

// Open takes over the input, because hostvars may have to read it to its end. It reads none yet.
func Open(input iter.Seq2[*record.Record, error], o Options) (*Stream, error) {
	s := &Stream{files: scope.NewFiles(o.Config, o.Vault, o.Log)}
	var err error
	if s.extra, err = s.files.ExtraVars(o.ExtraVars); err != nil {
		return nil, err
	}
	if o.PlaybookDir == "" && o.Playbook != "" {
		if _, err := os.Stat(o.Playbook); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the playbook %s does not exist", o.Playbook)
		}
		o.PlaybookDir = filepath.Dir(o.Playbook)
	}
	if o.PlaybookDir, err = existingDir(o.PlaybookDir); err != nil {
		return nil, err
	}
	if s.facts, err = readFacts(o.FactsDir); err != nil {
		return nil, err
	}
	o.Fresh = o.Fresh || o.addsDefinitions() || o.FactsDir != "" || o.PlaybookDir != "" || o.Explain
	s.options = o
	s.readRolesEarly()
	s.next, _ = iter.Pull2(input) // the input is read to its end, or else the program ends
	return s, nil
}

// OpenFiles returns a stream of one record, which has no host and the variables of the files.
// Later files win.
func OpenFiles(paths []string, o Options) (*Stream, error) {
	o.VarsFiles = append(paths[:len(paths):len(paths)], o.VarsFiles...)
	s, err := Open(record.Of(&record.Record{}), o)
	if err == nil {
		s.standalone = true
	}
	return s, err
}

func existingDir(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	if !system.IsDir(path) {
		return "", fmt.Errorf("%s: there is no such directory", path)
	}
	return filepath.Abs(path)
}

// All returns the input in order, failed records included. An error ends it.
func (s *Stream) All() iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		for {
			r, err := s.take()
			records := []*record.Record{r}
			if r != nil && s.options.AllPlays && !r.HasFailed() {
				records, err = s.perPlay(r)
			}
			if err != nil {
				yield(nil, err)
			}
			if r == nil || err != nil {
				return
			}
			for _, r := range records {
				if !yield(r, nil) {
					return
				}
			}
		}
	}
}

func (s *Stream) take() (*record.Record, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if len(s.ahead) == 0 && !s.readAhead() {
		return nil, s.failure
	}
	r := s.ahead[0]
	s.ahead[0], s.ahead = nil, s.ahead[1:]
	return r, nil
}

func (s *Stream) readAll() error {
	s.reading.Lock()
	defer s.reading.Unlock()
	for more := true; more; {
		more = s.readAhead()
	}
	return s.failure
}

// readAhead reports whether there was another record.
func (s *Stream) readAhead() bool {
	if s.failure != nil {
		return false
	}
	r, err, more := s.next()
	if more && err == nil {
		err = s.admit(r)
	}
	s.failure = err
	if err != nil || !more {
		return false
	}
	s.ahead = append(s.ahead, r)
	return true
}

func (s *Stream) admit(r *record.Record) error {
	if !r.HasFailed() {
		o := &s.options
		scope.Settle(r, o.Fresh, o.Check || o.Diff || r.Check || o.Access != record.Access{})
	}
	from, err := s.originOf(r)
	if err == nil {
		scope.NoteRecord(from.world, r)
	}
	return err
}

func (s *Stream) scope(role *playbook.Role, r *record.Record, fold bool) (*Scope, *origin, error) {
	if r.Partial {
		return nil, nil, partialError(r)
	}
	from, err := s.originOf(r)
	if err != nil {
		return nil, nil, err
	}
	task, err := from.taskOf(r, role) // first, since its roles may have vars plugins
	if err != nil {
		return nil, nil, err
	}
	if err := from.world.Rebase(r); err != nil {
		return nil, nil, err
	}
	variables, err := from.world.ScopeOf(r, task)
	if err != nil {
		if r.Host != "" {
			err = fmt.Errorf("%w (host %s)", err, r.Host)
		}
		return nil, nil, err
	}
	if fold && s.options.addsDefinitions() {
		variables.Fold(r)
		from.describe(r, task)
	}
	return variables, from, nil
}

func partialError(r *record.Record) error {
	return diag.WithHint(fmt.Errorf("%s: the record is partial, so later stages cannot use it", r.Host),
		"--var, --redact, --stringify and --keep-unresolved belong on the last stage")
}
