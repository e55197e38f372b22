package inventory

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	metaKey = "_meta"
	// listProfile tells Ansible how to read a listing back.
	listProfile = "inventory_legacy"
	indent      = "    "
)

// listStyle is how ansible-inventory writes JSON.
var listStyle = value.JSONStyle{Multiline: true, Indent: indent, KeySeparator: ": ", SortKeys: true}

// List returns what ansible-inventory --list prints.
func (inv *Inventory) List() (*value.Dict, error) {
	hosts, listing, err := inv.listGroups()
	if err != nil {
		return nil, err
	}
	hostvars := value.NewDict(len(hosts))
	for _, host := range hosts {
		vars, err := inv.shownVars(host)
		if err != nil {
			return nil, err
		}
		if vars.Len() > 0 {
			hostvars.Set(host.Name, marked(vars))
		}
	}
	listing.Set(metaKey, value.DictOf("hostvars", hostvars, "profile", listProfile))
	return listing, nil
}

// WriteList writes List as ansible-inventory does, without holding it in memory.
func (inv *Inventory) WriteList(w io.Writer) error {
	hosts, listing, err := inv.listGroups()
	if err != nil {
		return err
	}
	listing.Set(metaKey, value.DictOf("hostvars", &value.Dict{}, "profile", listProfile))
	frame, err := listStyle.Append(nil, listing)
	if err != nil {
		return err
	}
	// No JSON string holds a line break, so this can only be the key itself.
	opening := []byte("\n" + indent + indent + `"hostvars": {`)
	inside := bytes.Index(frame, opening) + len(opening)
	if _, err := w.Write(frame[:inside]); err != nil {
		return err
	}
	if err := inv.writeHostvars(w, hosts); err != nil {
		return err
	}
	_, err = w.Write(append(frame[inside:], '\n'))
	return err
}

func (inv *Inventory) writeHostvars(w io.Writer, hosts []*hostdb.Host) error {
	const hostLine = "\n" + indent + indent + indent
	slices.SortFunc(hosts, func(a, b *hostdb.Host) int { return strings.Compare(a.Name, b.Name) })
	vars := newObjectWriter(listedMember, true)
	separator := ""
	err := writeEach(w, hosts, func(dst []byte, host *hostdb.Host) ([]byte, error) {
		shared, own, err := inv.split(host)
		if err != nil {
			return nil, err
		}
		text := appendText(append(append(dst, separator...), hostLine...), host.Name)
		text, hasVars, err := vars.append(append(text, ": "...), shared, own)
		if !hasVars {
			return dst, err
		}
		separator = ","
		return append(text, hostLine+"}"...), nil
	})
	if err == nil && separator != "" {
		_, err = io.WriteString(w, "\n"+indent+indent)
	}
	return err
}

func listedMember(dst []byte, name string, definition any) ([]byte, error) {
	const varLine = "\n" + indent + indent + indent + indent
	dst = append(appendText(append(dst, ","+varLine...), name), ": "...)
	start := len(dst)
	dst, err := listStyle.Append(dst, marked(definition))
	if err == nil && bytes.IndexByte(dst[start:], '\n') >= 0 {
		dst = append(dst[:start], bytes.ReplaceAll(dst[start:], []byte("\n"), []byte(varLine))...)
	}
	return dst, err
}

// marked shows Unsafe text as a listing does.
func marked(v any) any {
	return replaceUnsafe(v, func(text string) any { return value.DictOf(yaml11.UnsafeMarker, text) })
}

// listed returns the hosts of a listing, which never has the implicit localhost.
func (inv *Inventory) listed() ([]*hostdb.Host, error) {
	hosts, err := inv.selected()
	if err != nil {
		return nil, err
	}
	hosts = slices.DeleteFunc(hosts, func(host *hostdb.Host) bool { return host.Implicit })
	return hosts, inv.parseFilesOf(hosts)
}

// listGroups returns the hosts of a listing, and all of it but their variables.
func (inv *Inventory) listGroups() ([]*hostdb.Host, *value.Dict, error) {
	hosts, err := inv.listed()
	if err != nil {
		return nil, nil, err
	}
	all, err := inv.db.Group(hostdb.All)
	if err != nil {
		return nil, nil, err
	}
	listing, isListed := &value.Dict{}, each.Set(hosts)
	for _, group := range all.Descendants() {
		entry, err := inv.exportedEntry(group)
		if err != nil {
			return nil, nil, err
		}
		members := each.Where(shownHosts(group), func(host *hostdb.Host) bool { return isListed[host] })
		setUnlessEmpty(entry, "hosts", value.ListOf(each.Map(members, (*hostdb.Host).String)))
		setUnlessEmpty(entry, "children", value.ListOf(each.Map(group.Children, (*hostdb.Group).String)))
		setUnlessEmpty(listing, group.Name, marked(entry))
	}
	return hosts, listing, nil
}

// shownHosts returns a group's hosts for a listing. The group all shows none, since each is in another group too.
func shownHosts(group *hostdb.Group) []*hostdb.Host {
	if group.Name == hostdb.All {
		return nil
	}
	return group.Hosts
}

func setUnlessEmpty(dict *value.Dict, key string, v any) {
	if value.Truthy(v) {
		dict.Set(key, v)
	}
}

// exportedEntry starts a group's entry in a listing: with its variables under Export, else empty.
func (inv *Inventory) exportedEntry(group *hostdb.Group) (*value.Dict, error) {
	entry := &value.Dict{}
	if !inv.options.Export {
		return entry, nil
	}
	vars, err := inv.groupVars(group)
	setUnlessEmpty(entry, "vars", vars)
	return entry, err
}

func (inv *Inventory) groupVars(group *hostdb.Group) (*value.Dict, error) {
	vars, err := inv.db.GroupVars(group, inv.options.PlaybookDir != "")
	if err == nil && group.Priority != 1 {
		vars.Set(hostdb.PriorityVariable, group.Priority)
	}
	return withoutMagic(vars), err
}

func (inv *Inventory) split(host *hostdb.Host) (shared, own *value.Dict, err error) {
	if inv.options.Export {
		own, err = inv.db.HostVars(host)
		return nil, own, err
	}
	return inv.db.Split(host)
}

func (inv *Inventory) shownVars(host *hostdb.Host) (*value.Dict, error) {
	shared, own, err := inv.split(host)
	vars := value.NewDict(shared.Len() + own.Len()) // a clone would grow to twice the size
	vars.Update(shared)
	vars.Update(own)
	return withoutMagic(vars), err
}

// withoutMagic changes vars in place.
func withoutMagic(vars *value.Dict) *value.Dict {
	for _, name := range magicNames {
		vars.Delete(name)
	}
	return vars
}

// HostVars returns what ansible-inventory --host prints, for a pattern that matches one host.
func (inv *Inventory) HostVars(pattern string) (*value.Dict, error) {
	hosts, unknown, err := inv.db.Match(pattern)
	switch {
	case err != nil:
		return nil, err
	case len(hosts) == 0:
		return nil, inv.suggest(fmt.Errorf("the inventory has no host %q", pattern), unknown)
	case len(hosts) > 1:
		return nil, fmt.Errorf("%q matches %d hosts, not one", pattern, len(hosts))
	}
	vars, err := inv.shownVars(hosts[0])
	return unmarked(vars).(*value.Dict), err
}

// WriteHost writes HostVars as ansible-inventory does.
func (inv *Inventory) WriteHost(w io.Writer, pattern string) error {
	vars, err := inv.HostVars(pattern)
	if err != nil {
		return err
	}
	text, err := listStyle.Append(nil, vars)
	if err == nil {
		_, err = w.Write(append(text, '\n'))
	}
	return err
}
