// Package inventory reads Ansible inventories, with their group_vars and host_vars, and gives
// them as host records or in the forms of ansible-inventory.
//
// [Load] reads the sources, and [Inventory.All] gives the records that vars.Open and play.Load take.
// The example goes on from there to a result.
//
// A method that writes does so only after every file that it needs has parsed.
package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostload"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostname"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/salt"
	"github.com/fleetpipe/fleetpipe/pkg/plugins"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// DefaultSource is read if neither the options nor the settings name an inventory.
const DefaultSource = "/etc/ansible/hosts"

// Options says what to load.
type Options struct {
	// Sources are files, directories, scripts, lists with commas, or "-" for Stdin. With no source of
	// any kind, the setting inventory applies, and then /etc/ansible/hosts.
	Sources []string
	// Rosters are salt-ssh rosters, and SaltDir is the config directory of a Salt master.
	Rosters []string
	SaltDir string
	// FindSalt takes the config directory and the Saltfile that salt-ssh would, in place of SaltDir.
	FindSalt bool
	// PlaybookDir is a directory whose group_vars and host_vars count too. The default is the
	// setting playbook_dir, and then the working directory.
	PlaybookDir string
	// Limit is a host pattern. Nil selects every host, and "" none.
	Limit *string
	// Export leaves variables on their groups in every form but records.
	// The working directory then has no part.
	Export bool
	// ScriptTimeout bounds each run of an inventory script. Zero means two minutes.
	ScriptTimeout time.Duration
	// Context, if not nil, ends a script that is running when it is cancelled.
	Context context.Context
	// Plugins runs inventory plugins and vars plugins. If it is nil, an inventory that needs one fails.
	Plugins *plugins.Runtime
	// AnsibleRoot is the directory of the ansible-core that they run on.
	// If empty, it is found from the ansible program on PATH.
	AnsibleRoot string

	Config *ansiblecfg.Config
	Keys   *vault.Keyring
	Stdin  io.Reader // os.Stdin if nil
	Log    *slog.Logger
}

// Inventory is a loaded inventory.
type Inventory struct {
	db      *hostload.Loaded
	options Options
}

// Load reads every source, and fails if any does not parse.
func Load(o Options) (*Inventory, error) {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	saltFiles, err := salt.Location{Dir: o.SaltDir}, error(nil)
	if o.FindSalt {
		if saltFiles, err = salt.Find(); err != nil {
			return nil, err
		}
	}
	saltFiles.Rosters = o.Rosters
	if len(o.Sources) == 0 && len(o.Rosters) == 0 && saltFiles.Dir == "" {
		if o.Sources, err = defaultSources(o); err != nil {
			return nil, err
		}
	}
	o.PlaybookDir = cmp.Or(o.PlaybookDir, o.Config.Path(setting.Of("PLAYBOOK_DIR")))
	playbookDir := o.PlaybookDir
	if playbookDir == "" && !o.Export {
		playbookDir = "."
	}
	where := content.Options{AnsibleRoot: o.AnsibleRoot, PlaybookDir: playbookDir, Config: o.Config, Cache: cache.Open("")}
	bridge, err := o.Plugins.Open(where, o.Keys, o.Log)
	if err != nil {
		return nil, err
	}
	db, err := hostload.Load(hostload.Options{
		Bridge: bridge, VarsFiles: bridge.Content.Files(content.Vars),
		Sources: o.Sources, Salt: saltFiles, PlaybookDir: playbookDir, ScriptTimeout: o.ScriptTimeout, Context: o.Context,
		Config: o.Config, Keys: o.Keys, Stdin: cmp.Or[io.Reader](o.Stdin, os.Stdin), Log: o.Log,
	})
	if err != nil {
		return nil, err
	}
	return &Inventory{db, o}, nil
}

func defaultSources(o Options) ([]string, error) {
	sources := setting.Of("DEFAULT_HOST_LIST")
	sources.Default = "" // which, unlike a source that was named, need not exist
	if configured := o.Config.Paths(sources, ","); configured != nil {
		return configured, nil
	}
	if system.Exists(DefaultSource) {
		return []string{DefaultSource}, nil
	}
	if o.Limit != nil && hostname.IsLocal(*o.Limit) {
		return nil, nil
	}
	return nil, diag.WithHint(errors.New("no inventory was given, and there is no "+DefaultSource),
		"name one with -i, or set inventory in ansible.cfg; --limit localhost needs none")
}

// selected returns the hosts within the limit, in the order that it names them.
func (inv *Inventory) selected() ([]*hostdb.Host, error) {
	limit := inv.options.Limit
	if limit == nil {
		return inv.db.Hosts(), nil
	}
	hosts, unknown, err := inv.db.Limit(*limit)
	if err != nil {
		return nil, err
	}
	if len(hosts) == 0 {
		return nil, inv.suggest(fmt.Errorf("no host matches the limit %.200q", *limit), unknown)
	}
	policy := inv.options.Config.String(setting.Of("HOST_PATTERN_MISMATCH"))
	for _, name := range unknown {
		mismatch := fmt.Errorf("no host or group matches %q in the limit", name)
		if policy == "error" {
			return nil, inv.suggest(mismatch, unknown)
		}
		if policy != "ignore" {
			inv.options.Log.Warn(mismatch.Error())
		}
	}
	return hosts, nil
}

func (inv *Inventory) suggest(err error, unknown []string) error {
	if len(unknown) == 0 {
		return err
	}
	return diag.WithHint(err, spell.Suggest(unknown[0], inv.db.Names()))
}

// parseFilesOf makes sure that asking for these hosts' variables can't fail later.
func (inv *Inventory) parseFilesOf(hosts []*hostdb.Host) error {
	if !inv.options.Export {
		return inv.db.Parse(hosts)
	}
	_, err := each.Try(hosts, inv.db.HostVars)
	return err
}

// isMagic reports whether Ansible gives a variable its own value, whatever an inventory says.
func isMagic(name string) bool {
	_, found := slices.BinarySearch(magicNames, name)
	return found
}

// magicNames is sorted.
var magicNames = []string{
	"ansible_collection_name", "ansible_config_file", "ansible_dependent_role_names", "ansible_diff_mode", "ansible_facts",
	"ansible_forks", "ansible_inventory_sources", "ansible_limit", "ansible_play_batch", "ansible_play_hosts",
	"ansible_play_hosts_all", "ansible_play_role_names", "ansible_playbook_python", "ansible_role_name", "ansible_role_names",
	"ansible_run_tags", "ansible_skip_tags", "ansible_verbosity", "ansible_version", "group_names", "groups", "hostvars",
	"inventory_dir", "inventory_file", "inventory_hostname", "inventory_hostname_short", "play_hosts", "playbook_dir",
	"role_name", "role_names", "role_path", "role_uuid",
}
