// Package source declares the keys of a record's source field.
//
// Every record stands alone, yet a template may ask for groups or hostvars. So inv-parse writes on
// each record how to load its inventory again, with a digest to prove that nothing has changed.
// A stage that adds variables notes their precedence there too, so that the next can add its own
// above or below them. Those notes hold names and never values: each variable is in the record
// once, and one that is edited or deleted there stays so.
//
// The field stays a dict, because keys that a newer release writes must pass through. The records
// of one inventory share it, so a stage changes it only through [Key.Put] and [Key.Drop].
package source

import (
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Key names one entry of the source field, whose value is a T.
type Key[T any] string

// How to load the inventory again. inv-parse writes these.
const (
	Inventory   Key[*value.List] = "inventory"    // the arguments of -i, as absolute paths
	Salt        Key[*value.Dict] = "salt"         // the paths of Salt's directory, files and rosters
	Config      Key[string]      = "config"       // the path of ansible.cfg
	Env         Key[*value.Dict] = "env"          // the ANSIBLE_* variables that affected loading
	Snapshot    Key[bool]        = "snapshot"     // the cache holds what scripts and streams gave
	Answers     Key[string]      = "answers"      // names what plugins gave, which the cache holds too
	VarsPlugins Key[*value.List] = "vars_plugins" // the files of those in plugin directories
	PlaybookDir Key[string]      = "playbook_dir" // a further directory of group_vars and host_vars
	Digest      Key[string]      = "digest"       // of all that was read; it also names the snapshot
	Limit       Key[string]      = "limit"        // the pattern of --limit
	Group       Key[string]      = "group"        // the record stands for any member of this group
	Unread      Key[bool]        = "unread"       // the host's files did not parse, so the record has no variables
)

// What later stages added.
const (
	// Layers lists, for each level of precedence but the inventory's, the names that are defined at it.
	Layers Key[*value.Dict] = "layers"
	// Merged has the lowest and highest level of each dict that hash_behaviour=merge made of several.
	// No later stage can take such a dict apart, so none may add a part between those levels.
	Merged Key[*value.Dict] = "merged"
	// Rendered is there once vars holds what the templates gave, and says when those values go stale.
	Rendered Key[*value.Dict] = "rendered"
	// Play holds the hosts pattern and the magic variables of the play that was added.
	Play Key[*value.Dict] = "play"
	// PluginDirs lists the roles and playbook directories whose plugins the added definitions may need.
	PluginDirs Key[*value.List] = "plugin_dirs"
	// PlayNumber is the position of that play in its playbook, where a host has a record for each of its plays.
	PlayNumber Key[int] = "play_number"

	// These tell a reader which files were added. No stage loads them again.
	Playbook  Key[string]      = "playbook"
	Roles     Key[*value.List] = "roles"
	VarsFiles Key[*value.List] = "vars_files"
)

// In reports whether a source has the key.
func (k Key[T]) In(source *value.Dict) bool { return source.Has(string(k)) }

// Of returns the key's value in a source, or the zero value.
func (k Key[T]) Of(source *value.Dict) T { return value.Field[T](source, string(k)) }

// Set sets the key in a source that is not shared yet.
func (k Key[T]) Set(source *value.Dict, v T) { source.Set(string(k), v) }

// Put sets the key for one record, which gets a source of its own.
func (k Key[T]) Put(r *record.Record, v T) {
	r.Source = r.Source.Clone()
	k.Set(r.Source, v)
}

// Drop removes the key for one record.
func (k Key[T]) Drop(r *record.Record) {
	if k.In(r.Source) {
		r.Source = r.Source.Clone()
		r.Source.Delete(string(k))
	}
}
