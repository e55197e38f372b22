// Package play runs Ansible playbooks: the loop of task, result and next task that a pipe cannot close.
//
// [Load] reads and checks everything that is known before a run. [Playbook.Run] then schedules
// tasks on hosts. Variables come from package vars, jobs from package payload, and any
// [remote.Executor] runs them.
package play

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"path/filepath"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/payload"
	"github.com/fleetpipe/fleetpipe/pkg/play/internal/taskrun"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

// Options says what to load.
type Options struct {
	// Playbooks are run one after another.
	Playbooks []string
	// Vars gives the settings, vault, log, extra variables, connection flags, and check and diff
	// mode. Its PlaybookDir is the first playbook's directory unless it is set.
	Vars vars.Options
	// Payload says where modules are. Its directory, settings, vault and log are taken from Vars.
	Payload payload.Options

	// Limit, if set, is a pattern that narrows the hosts further.
	Limit          *string
	Tags, SkipTags []string
	// StartAtTask is the name, or a shell pattern for it, of the first task to run.
	StartAtTask string
	// ForceHandlers and NoForceHandlers beat Ansible's force_handlers setting, but not a play's keyword.
	ForceHandlers, NoForceHandlers bool
	// FlushCache makes Load delete the cached facts of every host in the inventory.
	FlushCache bool
}

// Playbook is a list of plays, checked and ready to run once.
type Playbook struct {
	options Options
	world   *scope.World
	builder *payload.Builder
	loader  *playbook.Loader
	plays   []*playbook.Play
	// input holds each host's record; failed lists those that an earlier stage gave up on.
	input  map[string]*record.Record
	failed []*record.Record
}

// Load reads host records to their end, and then the playbooks. It touches no host.
func Load(hosts iter.Seq2[*record.Record, error], o Options) (*Playbook, error) {
	if len(o.Playbooks) == 0 {
		return nil, errors.New("there is no playbook to run")
	}
	p := &Playbook{options: o.complete(), input: map[string]*record.Record{}}
	if err := p.open(hosts); err != nil {
		return nil, err
	}
	for _, path := range o.Playbooks {
		plays, err := p.loader.Load(path)
		if err != nil {
			return nil, err
		}
		p.plays = append(p.plays, plays...)
	}
	return p, p.loader.CheckPlugins(p.plays, p.firstHost)
}

// firstHost returns the record of a host that is sure to start a play for a pattern, or nil.
func (p *Playbook) firstHost(pattern string) *record.Record {
	matched, _ := p.world.Match(pattern) // the play reports any fault in it
	if matched, _ = p.limited(matched); len(matched) == 0 || p.options.StartAtTask != "" {
		return nil
	}
	return cmp.Or(p.input[matched[0]], &record.Record{})
}

// Locate returns the file of a collection's playbook, given as namespace.collection.name.
// Any other name is a path already, and is returned as it is.
func Locate(name string, config *ansiblecfg.Config) string {
	return LocateIn("", name, config)
}

// LocateIn is [Locate] for the ansible-core in a given directory, as in [payload.Options].
func LocateIn(ansibleRoot, name string, config *ansiblecfg.Config) string {
	if system.Exists(name) {
		return name
	}
	index, err := content.Open(content.Options{AnsibleRoot: ansibleRoot, Config: config})
	if err != nil {
		return name // Load reports it
	}
	return cmp.Or(index.Playbook(name), name)
}

func (o Options) complete() Options {
	o.Vars.PlaybookDir = cmp.Or(o.Vars.PlaybookDir, filepath.Dir(o.Playbooks[0]))
	o.Vars.Log = cmp.Or(o.Vars.Log, slog.New(slog.DiscardHandler))
	runTags := o.Tags
	if len(runTags) == 0 {
		runTags = []string{"all"}
	}
	o.Vars.Fresh = true
	o.Vars.AnsibleRoot, o.Vars.CacheDir = cmp.Or(o.Payload.AnsibleRoot, o.Vars.AnsibleRoot), cmp.Or(o.Payload.CacheDir, o.Vars.CacheDir)
	o.Vars.Magic = o.Vars.Magic.Clone()
	o.Vars.Magic.Update(value.DictOf("ansible_run_tags", value.ListOf(runTags), "ansible_skip_tags", value.ListOf(o.SkipTags)))
	if o.Limit != nil {
		o.Vars.Magic.Set("ansible_limit", *o.Limit)
	}
	o.Payload.PlaybookDir, o.Payload.Config = o.Vars.PlaybookDir, o.Vars.Config
	o.Payload.Vault, o.Payload.Log = o.Vars.Vault, o.Vars.Log
	return o
}

func (p *Playbook) open(hosts iter.Seq2[*record.Record, error]) error {
	stream, err := vars.Open(p.admit(hosts), p.options.Vars)
	if err != nil {
		return err
	}
	if p.world, err = stream.World(); err != nil {
		return err
	}
	if p.options.FlushCache {
		if err := scope.FlushFacts(p.world); err != nil {
			return err
		}
	}
	p.options.Payload.Content, p.options.Payload.CheckPlugins = p.world.Content, p.world.Bridge.Check
	if p.builder, err = payload.NewBuilder(p.options.Payload); err != nil {
		return err
	}
	if o := &p.options; !o.ForceHandlers && !o.NoForceHandlers {
		o.ForceHandlers, err = o.Vars.Config.Bool(setting.Of("DEFAULT_FORCE_HANDLERS"))
		if err != nil {
			return err
		}
	}
	tags := playbook.Selection{Only: p.options.Tags, Skip: p.options.SkipTags}
	p.loader, err = playbook.NewLoader(p.world, taskrun.Modules{Builder: p.builder}, p.options.Vars.Config, tags)
	return err
}

// admit refuses records that no play can run on, and notes those that failed earlier.
func (p *Playbook) admit(hosts iter.Seq2[*record.Record, error]) iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		for r, err := range hosts {
			switch {
			case err != nil:
			case r.HasFailed():
				p.failed = append(p.failed, r)
			default:
				err = refusal(r)
				p.input[r.Host] = r
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

func refusal(r *record.Record) error {
	switch {
	case r.Job != nil:
		return diag.WithHint(fmt.Errorf("the record of %s is a job, not a host", r.Host),
			"pipe it through remote-exec first, with payload-build --keep")
	case r.Status != "" && !r.Kept:
		return diag.WithHint(fmt.Errorf("the record of %s is a result without the host's variables", r.Host), "pass --keep to payload-build")
	}
	return nil
}
