// Package constructed is Ansible's inventory plugin of that name: it gives the hosts of earlier
// sources new variables and groups, from Jinja expressions.
package constructed

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/boolean"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// Plugin is one file of the plugin, and what it needs to run.
type Plugin struct {
	Document *yaml11.Document
	Builder  hostdb.Builder
	Session  *jinja.Session
	Warn     func(place diag.Place, format string, args ...any)
	// Dirs are the directories of the sources so far, whose files of variables use_vars_plugins shows.
	Dirs []string
	YAML yaml11.Options
	// Digest is told the results, so that a later load can tell if they differ.
	Digest io.Writer

	preview                                hostdb.Preview
	strict, useVarsFiles, leadingSeparator bool
	compose, groups                        []rule
	keyedGroups                            []keyedGroup
}

// rule is a name and the expression for it.
type rule struct {
	name       string
	expression any
	place      diag.Place
}

// Apply runs the plugin over every host so far.
func (p *Plugin) Apply() error {
	top, _ := p.Document.Value.(*value.Dict)
	if err := p.configure(top); err != nil {
		return err
	}
	var dirs []string
	if p.useVarsFiles {
		dirs = p.Dirs
	}
	var err error
	if p.preview, err = p.Builder.Preview(dirs, p.YAML); err != nil {
		return err
	}
	for _, host := range p.Builder.Hosts() {
		if err := p.applyTo(host); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plugin) placeOf(dict *value.Dict, key string) diag.Place {
	return diag.Place{File: p.Document.File, Line: p.Document.KeyLine(dict, key)}
}

func (p *Plugin) configure(top *value.Dict) error {
	known := []string{"plugin", "strict", "compose", "groups", "keyed_groups", "leading_separator", "use_vars_plugins", "use_extra_vars"}
	for _, name := range top.Names() {
		if !slices.Contains(known, name) {
			p.Warn(p.placeOf(top, name), "%s", strings.TrimSuffix("constructed has no option "+name+"; "+spell.Suggest(name, known), "; "))
		}
	}
	if wanted, _ := top.Get("use_extra_vars"); boolean.IsYes(wanted) {
		p.Warn(p.placeOf(top, "use_extra_vars"), "use_extra_vars is ignored: an inventory is read without the variables of -e")
	}
	p.leadingSeparator = true
	return cmp.Or(
		p.readSwitch(top, "strict", &p.strict),
		p.readSwitch(top, "use_vars_plugins", &p.useVarsFiles),
		p.readSwitch(top, "leading_separator", &p.leadingSeparator),
		p.readRules(top, "compose", &p.compose),
		p.readRules(top, "groups", &p.groups),
		p.readKeyedGroups(top),
	)
}

func (p *Plugin) readSwitch(top *value.Dict, name string, on *bool) error {
	v, _ := top.Get(name)
	if v == nil {
		return nil
	}
	truth, ok := boolean.Parse(v)
	if !ok {
		return p.placeOf(top, name).Errorf("%s must be true or false", name)
	}
	*on = truth
	return nil
}

func (p *Plugin) readRules(top *value.Dict, section string, rules *[]rule) error {
	content, _ := top.Get(section)
	dict, isMapping := content.(*value.Dict)
	if !isMapping && content != nil {
		return p.placeOf(top, section).Errorf("%s must be a mapping of names to expressions", section)
	}
	for name, expression := range dict.All() {
		*rules = append(*rules, rule{name, expression, p.placeOf(dict, name)})
	}
	return nil
}

func (p *Plugin) applyTo(host *hostdb.Host) error {
	scope, err := p.scopeOf(host)
	if err == nil && len(p.compose) > 0 {
		if err = p.composeVars(host, scope); err == nil {
			scope, err = p.scopeOf(host)
		}
	}
	if err != nil {
		return err
	}
	vars := p.Session.Bind(scope)
	for _, r := range p.groups {
		belongs, err := vars.Condition(r.condition())
		if err != nil {
			err = p.failed(host, r, err)
		} else if belongs {
			_, err = p.join(host, r.name, r.place)
		}
		if err != nil {
			return err
		}
	}
	for _, keyed := range p.keyedGroups {
		if err := p.joinKeyed(host, vars, keyed); err != nil {
			return err
		}
	}
	return nil
}

// composeVars evaluates every expression on the same variables, so none sees another's result.
func (p *Plugin) composeVars(host *hostdb.Host, scope *hostScope) error {
	vars := p.Session.Bind(scope)
	for _, r := range p.compose {
		result, err := r.evaluate(vars)
		if err != nil {
			if err := p.failed(host, r, err); err != nil {
				return err
			}
			continue
		}
		p.note(host, r.name, result)
		composed := value.DictOf(r.name, markMadeText(result.Value, value.Str(r.expression), scope.definitions))
		layer := hostdb.Layer{File: r.place.File, Line: r.place.Line, Vars: composed, Vaulted: result.Secret}
		if _, err := p.Builder.SetVarsByName(host, layer); err != nil {
			return err
		}
	}
	return nil
}

// note leaves out a secret value, which a digest would let others guess at.
func (p *Plugin) note(host *hostdb.Host, name string, result jinja.Result) {
	shown := ""
	if !result.Secret {
		shown = value.Repr(result.Value)
	}
	fmt.Fprintln(p.Digest, host, name, shown)
}

var errNoExpression = errors.New("want an expression: text with no {{ }} around it")

func (r rule) evaluate(vars *jinja.Vars) (jinja.Result, error) {
	switch r.expression.(type) {
	case string, *value.Template:
	default:
		return jinja.Result{}, errNoExpression
	}
	result, err := vars.Eval(value.Str(r.expression), r.place)
	if err == nil && result.Omitted {
		err = jinja.Undefinedf("the expression gives omit")
	}
	return result, err
}

func (r rule) condition() any {
	switch expression := r.expression.(type) {
	case nil:
		return false
	case string:
		return &value.Template{Source: expression, File: r.place.File, Line: r.place.Line}
	}
	return r.expression
}

// failed returns an error only when strict. Otherwise a rule that fails is skipped, with a
// warning if the cause is not something about this one host.
func (p *Plugin) failed(host *hostdb.Host, r rule, err error) error {
	isGeneral := jinja.KindOf(err) == jinja.KindSyntax || diag.IsAny(err, errNoExpression, vault.ErrNoPassword, vault.ErrWrongPassword)
	if place, message := diag.Split(err); place == r.place {
		err = diag.WithHint(errors.New(message), diag.Hint(err))
	}
	if p.strict {
		return r.place.Errorf("%s, for the host %s: %w", r.name, host, err)
	}
	if isGeneral {
		p.Warn(r.place, "%s is skipped: %v", r.name, err)
	}
	return nil
}

func (p *Plugin) join(host *hostdb.Host, name string, place diag.Place) (*hostdb.Group, error) {
	group, err := p.Builder.Group(hostdb.SafeName(name))
	if err != nil {
		return nil, place.Errorf("for the host %s: %w", host, err)
	}
	p.Builder.Join(group, host)
	fmt.Fprintln(p.Digest, host, group)
	return group, nil
}
