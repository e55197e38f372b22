package hostload

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostname"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const noBreakSpace = "\u00a0"

// declaration is a mention of hosts in a source, which may have ranges and a port.
type declaration struct {
	pattern string
	file    string // inventory_file
	vars    hostdb.Layer
	place   func() diag.Place
}

func (l *loader) declare(group *hostdb.Group, d declaration) error {
	name, port, isAddress := d.pattern, 0, true
	if strings.ContainsAny(name, ":[=`") || strings.Contains(name, noBreakSpace) {
		name, port, isAddress = hostname.Split(name)
	}
	names := []string{name}
	var err error
	if strings.Contains(name, "[") {
		names, err = hostname.Expand(name)
	}
	if err == nil && !isAddress {
		err = l.checkOddName(names[0], d)
	}
	for i := 0; err == nil && i < len(names); i++ {
		err = l.addHost(group, names[i], port, d)
	}
	if err != nil {
		return d.place().WrapUnplaced(err)
	}
	return nil
}

func (l *loader) addHost(group *hostdb.Group, name string, port int, d declaration) error {
	host, isNew, err := l.Host(name, d.file)
	if err != nil {
		return err
	}
	if isNew && port != 0 {
		portLayer := d.vars
		portLayer.Vars, portLayer.Vaulted = value.DictOf("ansible_port", port), false
		place := d.place
		if portLayer.LineOf != nil {
			portLayer.LineOf = func(string) int { return place().Line }
		}
		l.SetHostVars(host, portLayer)
	}
	l.Join(group, host)
	return l.setVars(host, d.vars, d.place)
}

func (l *loader) setVars(host *hostdb.Host, vars hostdb.Layer, place func() diag.Place) error {
	toGroup, err := l.SetVarsByName(host, vars)
	if toGroup {
		l.warn(place(), "%s is both a host and a group, so the host's variables go to the group; rename one of them", host)
	}
	return err
}

// checkOddName catches typing mistakes that Ansible would take for a host's name.
// An alias may have any name.
func (l *loader) checkOddName(name string, d declaration) error {
	switch {
	case strings.Contains(name, noBreakSpace):
		return diag.WithHint(errors.New("a host's name holds a no-break space"), "replace it with an ordinary space")
	case strings.HasPrefix(name, "```"):
		return diag.WithHint(errors.New("this is a Markdown fence, not a host"), "remove the lines that start with ```")
	case d.vars.Vars.Has("ansible_host"):
	case strings.Contains(name, "="):
		l.warn(d.place(), "a host's name holds =; a group's variables belong under [GROUP:vars]")
	case hostname.HasDottedPort(name):
		l.warn(d.place(), "%s is read as a name with no port; an IPv6 address with a port is written [ADDRESS]:PORT", name)
	case strings.Count(name, ":") == 1 && !strings.Contains(name, "/"):
		before, after, _ := strings.Cut(name, ":")
		err := fmt.Errorf("the port of host %q is not a number", before)
		if hostname.IsDigits(after) {
			err = fmt.Errorf("%q can't have a port, because it is not a host name or an address", before)
		}
		return diag.WithHint(err, "write NAME:22, or give the host ansible_host if the colon is part of its name")
	}
	return nil
}

// readHostList reads a source such as "oak,elm:2222".
func (l *loader) readHostList(list string) error {
	l.addToDigest("", []byte(list))
	place := diag.Place{File: fmt.Sprintf("the host list %.60q", list)}
	expands := l.settings.expandsHostLists()
	if !expands && !l.settings.enables("host_list") {
		return place.Errorf("it needs the host_list plugin, which the setting enable_plugins leaves out")
	}
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		if name, _, _ := hostname.Split(item); strings.Contains(name, "[") && !expands {
			return diag.WithHint(place.Wrap(errors.New("a list can't hold ranges")), "put them in a file, or pipe them in: echo 'web[1:3]' | inv-parse -i -")
		}
		if err := l.declare(l.FindGroup(hostdb.Ungrouped), declaration{pattern: item, place: func() diag.Place { return place }}); err != nil {
			return err
		}
	}
	return nil
}
