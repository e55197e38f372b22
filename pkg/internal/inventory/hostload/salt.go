package hostload

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/salt"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// readSalt adds Salt's hosts. It returns the absolute paths of what it read, or nil if there was nothing.
func (l *loader) readSalt() (*value.Dict, error) {
	if l.Salt.Dir == "" && len(l.Salt.Rosters) == 0 {
		return nil, nil
	}
	session := l.newEngine("jinja2.ext.do", "jinja2.ext.loopcontrols").NewSession(jinja.SessionOptions{Effects: true})
	reader := salt.Reader{Session: session, Warn: l.warn, Log: l.Log, ReadFile: func(path string) ([]byte, error) {
		raw, err := l.readOnce(path)
		l.addToDigest(absolute(path), raw)
		return raw, err
	}}
	fleet, err := reader.Read(l.Salt)
	if err != nil {
		return nil, err
	}
	if err := l.addFleet(fleet); err != nil {
		return nil, err
	}
	found := value.DictOf("dir", l.Salt.Dir, "master", l.Salt.Master, "saltfile", l.Salt.Saltfile)
	found = found.Filter(func(_ string, path any) bool { return path != "" })
	found.Set("rosters", value.ListOf(fleet.Rosters))
	return value.MapLeaves(found, func(path any) any { return absolute(value.Str(path)) }).(*value.Dict), nil
}

func saltLocation(found *value.Dict) salt.Location {
	return salt.Location{
		Dir: value.Field[string](found, "dir"), Master: value.Field[string](found, "master"),
		Saltfile: value.Field[string](found, "saltfile"), Rosters: textsAt(found, "rosters"),
	}
}

func (l *loader) addFleet(fleet *salt.Fleet) error {
	hosts := make(map[string]*hostdb.Host, len(fleet.Minions))
	for _, minion := range fleet.Minions {
		host, _, err := l.Host(minion.ID, absolute(minion.Roster))
		if err != nil {
			return textfile.Failed(minion.Roster, err)
		}
		l.SetHostVars(host, hostdb.Layer{File: minion.Roster, LineOf: func(string) int { return minion.Line() }, Vars: minion.Vars})
		hosts[minion.ID] = host
	}
	for _, nodegroup := range fleet.Groups {
		group, err := l.Group(nodegroup.Name)
		if err != nil {
			return err
		}
		for _, id := range nodegroup.IDs {
			l.Join(group, hosts[id])
		}
	}
	return nil
}
