// Package setting is the table of Ansible's settings: where each is read from, its default, and what becomes of it here.
//
// The package that owns a concept reads its settings through [Of]. [Check] names those that nothing reads.
package setting

import (
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
)

// Class says what becomes of a setting.
type Class string

// A setting is warned about or refused only if it differs from its default.
const (
	Honoured Class = "honoured"
	NoEffect Class = "no effect" // it has nothing to act on
	Warned   Class = "warned"
	Refused  Class = "refused" // ignoring it could be unsafe, or reach another host
)

// Area is the part of the work that a setting affects.
type Area string

// The areas. Package access checks those of Host itself, for each host that they apply to.
const (
	General   Area = "general"
	Variables Area = "variables"
	Inventory Area = "inventory"
	Modules   Area = "modules"
	Access    Area = "access"
	Host      Area = "host"
	Playbook  Area = "playbook"
	Text      Area = "text" // the display for people
)

// Row is one setting, or one option of a plugin.
type Row struct {
	// Name is as ansible-config has it. A plugin's option is KIND.PLUGIN.OPTION.
	Name  string
	Area  Area
	Class Class
	Note  string // why it is not honoured, or what to do instead
	// Sources has its environment variables and keys, and its default as text.
	Sources ansiblecfg.Setting
	// Vars are the variables that outrank Sources. The last that is defined wins.
	Vars []string

	kind       string
	hasDefault bool
	harmless   []string // values beside the default that need no warning or refusal
}

// ErrUnknown is in the error for a name that the table lacks.
var ErrUnknown = errors.New("there is no setting")

//go:embed table.txt
var tableText string

type table struct {
	rows   []*Row
	byName map[string]*Row
}

var theTable = sync.OnceValue(func() table {
	t := table{byName: map[string]*Row{}}
	var heading Row
	for line := range strings.Lines(tableText) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			area, rest, _ := strings.Cut(line[1:], "] ")
			class, note, _ := strings.Cut(rest, ": ")
			heading = Row{Area: Area(area), Class: Class(class), Note: note}
		default:
			row := parseRow(line, heading)
			t.rows, t.byName[row.Name] = append(t.rows, row), row
		}
	}
	return t
})

func parseRow(line string, r Row) *Row {
	var columns [5]string
	for i, column := range strings.SplitN(line, "|", len(columns)) {
		columns[i] = strings.TrimSpace(column)
	}
	r.Name, r.kind, r.harmless = columns[0], columns[1], strings.Fields(columns[4])
	r.Sources.Default, r.hasDefault = strings.Trim(columns[3], `"`), columns[3] != ""
	for source := range strings.FieldsSeq(columns[2]) {
		switch {
		case source[0] == '$':
			r.Vars = append(r.Vars, source[1:])
		case strings.Contains(source, "."):
			r.Sources.INI = append(r.Sources.INI, source)
		default:
			r.Sources.Env = append(r.Sources.Env, source)
		}
	}
	slices.Reverse(r.Sources.Env) // ansiblecfg wants the highest first
	slices.Reverse(r.Sources.INI)
	return &r
}

// All returns every row. The caller must change none.
func All() []*Row {
	return theTable().rows
}

// Find returns the row of a name that a user gave.
func Find(name string) (*Row, error) {
	if row := theTable().byName[name]; row != nil {
		return row, nil
	}
	return nil, fmt.Errorf("%w named %q", ErrUnknown, name)
}

// HasPrefix reports whether any row's name starts with prefix, such as the "become.su." of a plugin.
func HasPrefix(prefix string) bool {
	return slices.ContainsFunc(All(), func(r *Row) bool { return strings.HasPrefix(r.Name, prefix) })
}

// Named is [Find] for a name that is written in our own code, so it panics if there is no such row.
func Named(name string) *Row {
	row, err := Find(name)
	if err != nil {
		panic(err)
	}
	return row
}

// Of returns the sources of a setting, for the methods of [ansiblecfg.Config].
func Of(name string) ansiblecfg.Setting {
	return Named(name).Sources
}

// key is how users know the setting: by its key in ansible.cfg, if it has one.
func (r *Row) key() string {
	if len(r.Sources.INI) == 0 {
		return r.Name
	}
	_, key, _ := strings.Cut(r.Sources.INI[0], ".")
	return key
}
