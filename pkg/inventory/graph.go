package inventory

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// maxGraphLines bounds a graph, which repeats a group under each of its parents.
const maxGraphLines = 20_000_000

// WriteGraph writes what ansible-inventory --graph prints for a group. The limit has no effect.
func (inv *Inventory) WriteGraph(w io.Writer, group string, withVars bool) error {
	top, err := inv.db.Group(group)
	if err != nil {
		return err
	}
	if graphLines(top, map[*hostdb.Group]int{}) > maxGraphLines {
		return diag.WithHint(fmt.Errorf("the graph has more than the limit of %d lines", maxGraphLines), "--dot draws each group once")
	}
	g := grapher{inv: inv, out: bufio.NewWriterSize(w, chunkSize), withVars: withVars}
	if withVars {
		if err := g.parseFiles(top); err != nil {
			return err
		}
	}
	if err := g.group(top, ""); err != nil {
		return err
	}
	return g.out.Flush()
}

func graphLines(group *hostdb.Group, known map[*hostdb.Group]int) int {
	if known[group] == 0 {
		lines := 1 + len(group.Hosts)
		for _, child := range group.Children {
			lines = min(lines+graphLines(child, known), maxGraphLines+1)
		}
		known[group] = lines
	}
	return known[group]
}

type grapher struct {
	inv      *Inventory
	out      *bufio.Writer
	withVars bool
}

func (g grapher) parseFiles(top *hostdb.Group) error {
	for _, group := range top.Descendants() {
		if _, err := g.inv.groupVars(group); err != nil {
			return err
		}
		if err := g.inv.parseFilesOf(group.Hosts); err != nil {
			return err
		}
	}
	return nil
}

// deeper returns the start of the lines below one that starts with lead.
func deeper(lead string) string {
	return strings.TrimSuffix(lead, "--") + "  |--"
}

func (g grapher) group(group *hostdb.Group, lead string) error {
	if _, err := fmt.Fprintf(g.out, "%s@%s:\n", lead, group); err != nil {
		return err
	}
	lead = deeper(lead)
	for _, child := range group.Children {
		if err := g.group(child, lead); err != nil {
			return err
		}
	}
	for _, host := range shownHosts(group) {
		fmt.Fprintf(g.out, "%s%s\n", lead, host)
		if err := g.vars(deeper(lead), func() (*value.Dict, error) { return g.inv.shownVars(host) }); err != nil {
			return err
		}
	}
	return g.vars(lead, func() (*value.Dict, error) { return g.inv.groupVars(group) })
}

func (g grapher) vars(lead string, get func() (*value.Dict, error)) error {
	if !g.withVars {
		return nil
	}
	vars, err := get()
	texts := make(map[string]string, vars.Len())
	for name, v := range vars.All() {
		texts[name] = value.Str(value.MapLeaves(v, g.opened))
	}
	for _, name := range slices.Sorted(slices.Values(vars.Names())) {
		fmt.Fprintf(g.out, "%s{%s = %s}\n", lead, name, texts[name])
	}
	return err
}

// opened shows an inline vault value as text if a password opens it.
func (g grapher) opened(leaf any) any {
	sealed, isSealed := leaf.(value.Sealed)
	if !isSealed {
		return leaf
	}
	if plain, err := g.inv.options.Keys.Decrypt([]byte(sealed)); err == nil {
		return string(plain)
	}
	return "!vault"
}

// WriteDot draws a group and those below it for Graphviz, each with the number of its own hosts.
func (inv *Inventory) WriteDot(w io.Writer, group string) error {
	top, err := inv.db.Group(group)
	if err != nil {
		return err
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "&", "&amp;").Replace
	out := bufio.NewWriter(w)
	fmt.Fprint(out, "digraph inventory {\n\trankdir=LR;\n\tnode [shape=box];\n")
	for _, group := range top.Descendants() {
		name := escape(group.Name)
		fmt.Fprintf(out, "\t\"%s\" [label=\"%s%s\"];\n", name, name, hostCount(len(shownHosts(group))))
		for _, child := range group.Children {
			fmt.Fprintf(out, "\t\"%s\" -> \"%s\";\n", name, escape(child.Name))
		}
	}
	fmt.Fprint(out, "}\n")
	return out.Flush()
}

func hostCount(n int) string {
	switch n {
	case 0:
		return ""
	case 1:
		return `\n1 host`
	}
	return fmt.Sprintf(`\n%d hosts`, n)
}
