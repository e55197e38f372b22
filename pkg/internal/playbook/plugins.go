package playbook

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// CheckPlugins looks at the filters, tests and lookups that plays name, before any host is touched. It refuses
// one that needs Python where that cannot run. One that does not exist is refused if it is sure to fail a host, and
// otherwise warned of, since in Ansible it fails only if it is reached. FirstHost gives a pattern's first host, or nil.
func (l *Loader) CheckPlugins(plays []*Play, firstHost func(pattern string) *record.Record) error {
	c := &pluginCheck{world: l.world, seen: map[checked]bool{}}
	for _, play := range plays {
		c.host, c.playVars = nil, play.Variables(play.Public)
		if hosts := play.Keywords["hosts"]; len(hosts) > 0 && !value.NeedsRendering(hosts[0].Value) {
			c.host = firstHost(strings.Join(pyvalue.Strs(hosts[0].Value), ","))
		}
		c.steps(play.Steps(), c.host != nil)
		for _, handler := range slices.Concat(play.Handlers...) {
			c.task(handler, false)
		}
	}
	if c.err == nil {
		for _, warning := range c.warnings {
			l.world.Files().Warn(warning)
		}
	}
	return c.err
}

// pluginCheck follows each task's templates through the variables and files that they use.
// Its methods take whether a failure in what they look at is sure to fail a host.
type pluginCheck struct {
	world    *scope.World
	seen     map[checked]bool
	err      error
	warnings []string

	host      *record.Record
	playVars  scope.TaskVars
	current   *Task
	variables *scope.Scope // of current, made at the first need

	// What the tasks so far may have done by the time that a run gets here.
	ended, redefined, addedPlugins bool
}

// checked is a template, container, file or plugin that has been looked at.
type checked struct {
	what any
	sure bool
}

func (c *pluginCheck) isNew(what any, sure bool) bool {
	if c.err != nil || c.seen[checked{what, sure}] {
		return false
	}
	c.seen[checked{what, sure}] = true
	return true
}

func (c *pluginCheck) steps(steps []Step, sure bool) {
	for _, step := range steps {
		switch step := step.(type) {
		case *Task:
			c.task(step, sure)
		case *Block:
			c.steps(step.Steps, sure && len(step.Rescue) == 0)
			c.steps(step.Rescue, false)
			c.steps(step.Always, sure)
		}
	}
}

func (c *pluginCheck) task(t *Task, sure bool) {
	c.current, c.variables = t, nil
	sure = sure && !c.ended && !t.Keywords.Has("ignore_errors")
	if t.Loop != nil {
		c.definition(t.Loop.Terms.Value, sure && !t.Keywords.Has("when"))
		sure = sure && surelyRuns(t.Loop)
	}
	for _, when := range t.Keywords["when"] {
		for _, condition := range pyvalue.AsList(when.Value) {
			c.expressions(condition, when.Place, sure)
			sure = sure && condition == true
		}
	}
	if sure && c.err == nil {
		c.err = t.Refusal
	}
	for name, settings := range t.Keywords {
		for _, setting := range settings {
			if name == "until" || strings.HasSuffix(name, "_when") {
				_, isList := value.Items(setting.Value) // an item is read only if those before it hold
				c.expressions(setting.Value, setting.Place, sure && !isList && !c.world.Check)
			}
			c.definition(setting.Value, false)
		}
	}
	for i, args := range t.call.layers() {
		c.definition(args, i > 0 && sure && t.include == nil)
	}
	switch t.Action {
	case "assert", "debug":
		c.expressions(firstOf(t.prepared.RawArgs(), "that", "var"), t.Place, sure && !t.prepared.RawArgs().Has("verbosity"))
	case "template":
		c.templateFile(t.prepared.RawArgs(), sure)
	}
	c.ended = c.ended || t.Action == playaction.Meta && strings.HasPrefix(t.Meta(), "end_")
	c.redefined = c.redefined || t.Action == "set_fact" || t.Action == "include_vars" || t.IsInclude()
	c.addedPlugins = c.addedPlugins || t.IsInclude()
}

// surelyRuns reports whether a task with this loop is sure to run at least once.
func surelyRuns(loop *Loop) bool {
	items, _ := value.Items(loop.Terms.Value)
	if loop.Lookup == "items" { // it flattens, and a list or a template may come to nothing
		return slices.ContainsFunc(items, func(item any) bool {
			_, isList := value.Items(item)
			return !isList && !value.NeedsRendering(item)
		})
	}
	return loop.Lookup == "" && len(items) > 0
}

func (c *pluginCheck) expressions(written any, at diag.Place, sure bool) {
	for _, expression := range pyvalue.AsList(written) {
		if text := value.Str(expression); c.isNew(text, sure) {
			c.template(&value.Template{Source: "{{ " + text + " }}", File: at.File, Line: at.Line}, sure)
		}
	}
}

func (c *pluginCheck) templateFile(args *value.Dict, sure bool) {
	name := value.Field[string](args, "src")
	changesSyntax := slices.ContainsFunc(args.Names(), func(arg string) bool { return strings.HasSuffix(arg, "_string") })
	if name == "" || changesSyntax || c.scope() == nil {
		return
	}
	if path, err := c.scope().FindFile("templates", name); err == nil && c.isNew(path, sure) {
		text, _ := os.ReadFile(path) // the task will report it
		c.template(&value.Template{Source: string(text), File: path, Line: 1}, sure)
	}
}

func (c *pluginCheck) definition(definition any, sure bool) {
	switch definition.(type) {
	case *value.Template, *value.Dict, *value.List:
		if !c.isNew(definition, sure) {
			return
		}
		value.AnyLeaf(definition, func(leaf any) bool {
			if template, isTemplate := leaf.(*value.Template); isTemplate {
				c.template(template, sure)
			}
			return c.err != nil
		})
	}
}

func (c *pluginCheck) template(template *value.Template, sure bool) {
	uses := c.world.Functions().Builtins().Uses(template.Source)
	for _, use := range uses.Plugins {
		c.plugin(use.Kind, use.Name, diag.Place{File: template.File, Line: template.Line + use.Line - 1}, sure && !use.InBranch)
	}
	for _, name := range uses.Variables {
		c.variable(name, sure && !uses.Branches && !c.redefined)
	}
}

// variable follows what the play defines and what the inventory does, since either may win for some host.
func (c *pluginCheck) variable(name string, sure bool) {
	var ofPlay, ofHost any
	var inPlay, inHost bool
	if c.scope() != nil && !scope.IsMagic(c.world, name) {
		ofPlay, inPlay = c.scope().Definition(name)
	}
	if c.host != nil {
		ofHost, inHost = c.host.Templates.Get(name)
		inHost = inHost || c.host.Vars.Has(name)
	}
	for _, definition := range []any{ofPlay, ofHost} {
		_, isWhole := definition.(*value.Template) // of a container, only the parts that are read are rendered
		c.definition(definition, sure && isWhole && inPlay != inHost)
	}
}

// scope returns the task's variables but for the host's, or nil if they are invalid, which the run reports.
func (c *pluginCheck) scope() *scope.Scope {
	if c.variables == nil {
		c.variables, _ = c.world.Scope("", c.current.Variables(c.playVars))
	}
	return c.variables
}

// plugin starts Python only for a name that the run is sure to need it for, or that looks like a mistake.
func (c *pluginCheck) plugin(kind jinja.PluginKind, name string, at diag.Place, sure bool) {
	if !c.isNew([2]string{string(kind), name}, sure) {
		return
	}
	needsPython, err := c.world.Functions().Probe(kind, name)
	if needsPython && (sure || c.world.Bridge.Check() != nil || !c.world.Functions().Mentions(kind, name)) {
		_, err = c.world.Functions().Engine().Find(kind, name)
	}
	_, _, isFull := fqcn.Split(name)
	switch {
	case err == nil:
	case errors.Is(err, plugin.ErrUnavailable):
		c.err = at.Wrap(err)
	case c.addedPlugins && !isFull: // a role that is included may bring it
	case sure:
		c.err = at.Wrap(err)
	default:
		c.warnings = append(c.warnings, at.Wrap(err).Error()+"; it fails its task if the run gets there")
	}
}
