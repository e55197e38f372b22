package hostload

import (
	"errors"
	"fmt"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const metaKey = "_meta"

// listingReader reads the JSON that a script or ansible-inventory prints for --list.
// Names in it are literal: they have no ranges and no ports.
type listingReader struct {
	*loader
	in    *input
	hosts []*hostdb.Host // once for each mention
}

// readListing calls askHost, if there is one, for each host of a listing that has no _meta.
func (l *loader) readListing(in *input, top *value.Dict, askHost func(name string) (any, error)) error {
	r := &listingReader{loader: l, in: in}
	if top.Has(metaKey) || askHost == nil {
		hostvars, err := hostvarsOf(top)
		if err != nil {
			return in.wrapAtKey(err, top, metaKey)
		}
		askHost = func(name string) (any, error) { return pyvalue.Get(hostvars, name, &value.Dict{}), nil }
	}
	for name, body := range top.All() {
		if name == metaKey {
			continue
		}
		if err := r.group(name, body); err != nil {
			return in.wrapAtKey(err, top, name)
		}
	}
	return r.addVars(askHost)
}

func (r *listingReader) addVars(askHost func(name string) (any, error)) error {
	for _, host := range each.Distinct(r.hosts) {
		answer, err := askHost(host.Name)
		if err != nil {
			return err
		}
		vars, isMapping := answer.(*value.Dict)
		if !isMapping {
			return r.in.at(0).Errorf("the variables of the host %s must be a mapping, not %s", host, kindOf(answer))
		}
		if r.in.path == "" { // a listing on a stream is the result of a merge, to be taken as it is
			r.SetHostVars(host, r.in.layer(vars))
		} else if err := r.setVars(host, r.in.layer(vars), func() diag.Place { return r.in.at(0) }); err != nil {
			return err
		}
	}
	return nil
}

func hostvarsOf(top *value.Dict) (*value.Dict, error) {
	meta := value.Field[*value.Dict](top, metaKey)
	if profile, named := meta.Get("profile"); named && profile != "inventory_legacy" {
		return nil, fmt.Errorf("the JSON profile %s is not supported", value.Str(profile))
	}
	hostvars := value.Field[*value.Dict](meta, "hostvars")
	if hostvars == nil && top.Has(metaKey) {
		return nil, diag.WithHint(errors.New("_meta must hold a mapping named hostvars"), `with no variables, write "_meta": {"hostvars": {}}`)
	}
	return hostvars, nil
}

func (r *listingReader) group(name string, content any) error {
	group, err := r.Group(name)
	if err != nil {
		return err
	}
	body, isMapping := content.(*value.Dict)
	if !isMapping {
		body = value.DictOf("hosts", content)
	} else if !body.Has("hosts") && !body.Has("vars") && !body.Has("children") {
		r.warn(r.in.at(0), "the group %s has no hosts, children or vars, so it is taken for a host too", name)
		body = value.DictOf("hosts", value.NewList(name), "vars", body)
	}
	if hosts, present := body.Get("hosts"); present {
		if err := r.addHosts(group, hosts); err != nil {
			return err
		}
	}
	if content, present := body.Get("vars"); present {
		vars, isMapping := content.(*value.Dict)
		if !isMapping {
			return fmt.Errorf("vars of the group %s must be a mapping, not %s", group, kindOf(content))
		}
		if err := r.SetGroupVars(group, r.in.layer(vars)); err != nil {
			return err
		}
	}
	children, present := body.Get("children")
	if !present {
		return nil
	}
	if dict, isMapping := children.(*value.Dict); isMapping {
		children = value.ListOf(dict.Names())
	}
	return r.addNamedChildren(group, children)
}

func (r *listingReader) addHosts(group *hostdb.Group, hosts any) error {
	names, err := nameList(hosts)
	if err != nil {
		return fmt.Errorf("hosts of the group %s %w", group, err)
	}
	for _, name := range names {
		host, _, err := r.Host(name, r.in.path)
		if err != nil {
			return err
		}
		r.Join(group, host)
		r.hosts = append(r.hosts, host)
	}
	return nil
}

// addNamedChildren attaches the children that a list names, and makes those that are new.
func (l *loader) addNamedChildren(parent *hostdb.Group, children any) error {
	names, err := nameList(children)
	if err != nil {
		return fmt.Errorf("children of the group %s %w", parent, err)
	}
	for _, name := range names {
		child, err := l.Group(name)
		if err == nil {
			err = l.AddChild(parent, child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// nameList reads a list of names. An error's text continues a sentence that names the list.
func nameList(v any) ([]string, error) {
	items, isList := value.Items(v)
	if !isList {
		return nil, fmt.Errorf("must be a list of names, not %s", kindOf(v))
	}
	names := make([]string, len(items))
	for i, item := range items {
		var isText bool
		if names[i], isText = textOf(item); !isText {
			return nil, fmt.Errorf("must be a list of names, but item %d is not text", i+1)
		}
	}
	return names, nil
}
