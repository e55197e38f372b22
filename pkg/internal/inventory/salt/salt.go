// Package salt reads salt-ssh's rosters, and the master's settings for them, as an inventory.
package salt

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pypath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	stockDir = "/etc/salt"
	// program is the section of a Saltfile that applies.
	program = "salt-ssh"
)

// Location says which of Salt's files to read. Any field may be empty.
type Location struct {
	Dir      string   // the config directory
	Master   string   // takes the place of master in Dir
	Saltfile string   // its salt-ssh section beats the config directory
	Rosters  []string // take the place of the setting roster_file
}

// Fleet is what Salt's files say, in Ansible's terms.
type Fleet struct {
	Minions []Minion
	Groups  []Group
	Rosters []string // the paths that were read
}

// Minion is one entry of a roster.
type Minion struct {
	ID     string
	Vars   *value.Dict
	Roster string
	Line   func() int
}

// Group is a nodegroup, with its ids in the roster's order.
type Group struct {
	Name string
	IDs  []string
}

// Reader holds what reading needs from its caller.
type Reader struct {
	ReadFile func(path string) ([]byte, error)
	Session  *jinja.Session
	Warn     func(place diag.Place, format string, args ...any)
	Log      *slog.Logger
}

// Find returns the files that salt-ssh would read if it were started here.
func Find() (Location, error) {
	found := Location{Saltfile: os.Getenv("SALT_SALTFILE")}
	for _, path := range []string{"Saltfile", pypath.ExpandUser("~/.salt/Saltfile")} {
		if found.Saltfile == "" && system.Exists(path) {
			found.Saltfile = path
		}
	}
	project, err := Reader{ReadFile: textfile.Read}.readSaltfile(found.Saltfile)
	if err != nil {
		return Location{}, err
	}
	found.Dir = pypath.ExpandUser(cmp.Or(project.text("config_dir"), os.Getenv("SALT_CONFIG_DIR"), stockDir))
	if master := os.Getenv("SALT_MASTER_CONFIG"); filepath.Clean(found.Dir) == stockDir && system.Exists(master) {
		found.Master = master
	}
	return found, nil
}

// Read returns the hosts and groups of a location.
func (r Reader) Read(at Location) (*Fleet, error) {
	config, err := r.readConfig(at)
	if err != nil {
		return nil, err
	}
	fleet := &Fleet{Rosters: at.Rosters}
	if len(fleet.Rosters) == 0 {
		if fleet.Rosters, err = config.rosters(at.Dir); err != nil {
			return nil, err
		}
	}
	defaults, err := config.minionDefaults()
	if err != nil {
		return nil, err
	}
	hostKeyArgs := r.hostKeyArgs(config)
	fleet.Minions, err = each.TryConcat(fleet.Rosters, func(roster string) ([]Minion, error) { return r.readRoster(roster, defaults, hostKeyArgs) })
	if err != nil {
		return nil, err
	}
	fleet.Groups, err = r.nodegroups(config, fleet.Minions)
	return fleet, err
}

// parse loads a file that must be a mapping, or empty.
func (r Reader) parse(text []byte, name string) (*yaml11.Document, *value.Dict, error) {
	document, err := yaml11.Decode(text, name, yaml11.Options{Data: true, NoJSON: true, Scalar: scalar, Log: r.Log})
	if err != nil {
		return nil, nil, err
	}
	top, isMapping := document.Value.(*value.Dict)
	if !isMapping && document.Value != nil {
		return nil, nil, diag.Place{File: name}.Wrap(errors.New("the file must hold a mapping"))
	}
	return document, top, nil
}

// scalar leaves numbers and dates as they were written: here they are ids, ports and passwords,
// and Salt does not read 022 as octal.
func scalar(text string) (any, error) {
	if v, err := yaml11.Scalar(text); err == nil && (v == nil || v == true || v == false) {
		return v, nil
	}
	return text, nil
}
