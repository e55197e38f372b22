package taskrun

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// outcome reads the answer of action.run in Python.
func (p *pluginRun) outcome(answer *value.Dict) (record.Outcome, error) {
	result := value.Field[*value.Dict](answer, "result").Clone()
	p.result.NoLog = p.result.NoLog || flag(result, "_ansible_no_log")
	use := p.factsUse(result)
	if use == record.AsFacts {
		for _, warning := range access.IgnoredFacts(value.Field[*value.Dict](result, "ansible_facts")) {
			p.note("warnings", warning)
		}
	}
	result = withoutInternalKeys(result)
	for _, field := range slices.Sorted(maps.Keys(p.notes)) {
		own := pyvalue.ItemsAt(result, field)
		result.Set(field, value.NewList(slices.Concat(p.notes[field], own)...))
	}
	if raised := value.Field[*value.Dict](answer, "raised"); raised != nil {
		return p.ofException(raised, result, flag(answer, "skips")), nil
	}
	if !result.Has("failed") && hasBadStatus(result) {
		result.Set("failed", true)
	}
	if flag(result, "failed") {
		setDefault(result, "msg", phrase.TaskFailed+": Action failed: Unknown error.")
	} else if err := p.extendInventory(result); err != nil {
		return record.Outcome{}, taskFailed(err)
	}
	outcome := record.OutcomeOf(result)
	outcome.FactsUse = use
	return outcome, nil
}

// factsUse follows the task's name, as Ansible does, so a project's own set_fact sets variables too.
func (p *pluginRun) factsUse(result *value.Dict) record.FactsUse {
	switch name := fqcn.Short(p.plugin.Module); {
	case name == "debug":
		return record.AsOutput
	case name == "set_fact" && flag(result, "_ansible_facts_cacheable"):
		return record.AsVariablesAndFacts
	case name == "set_fact" || name == "include_vars":
		return record.AsVariables
	}
	return record.AsFacts
}

// ofException completes what an exception brought along. As in Ansible, failed_when and until have no say in it.
func (p *pluginRun) ofException(raised, result *value.Dict, skips bool) record.Outcome {
	cause := plugin.ErrorOf(raised)
	switch {
	case cause.Unreachable && p.lost.Result != nil && messageOf(p.lost) == cause.Message:
		return p.lost
	case cause.Unreachable:
		result.Set("unreachable", true)
	case skips:
		result.Set("skipped", true)
	default:
		result.Set("failed", true)
		p.result.hint = "the plugin failed at " + cmp.Or(cause.Place, diag.Place{File: p.plugin.File}).String()
		if cause.Type != "" {
			p.result.hint += " with " + cause.Type
		}
	}
	setDefault(result, "msg", phrase.TaskFailed+": "+cmp.Or(cause.Message, cause.Type))
	setDefault(result, "changed", false)
	outcome := record.OutcomeOf(result)
	outcome.Final = true
	return outcome
}

func hasBadStatus(result *value.Dict) bool {
	rc, given := result.Get("rc")
	return given && !value.Equal(rc, 0) && rc != "0"
}

func withoutInternalKeys(result *value.Dict) *value.Dict {
	return result.Filter(func(name string, _ any) bool { return !strings.HasPrefix(name, "_ansible_") })
}

// extendInventory acts on the fields with which a plugin asks for what add_host and group_by do.
func (p *pluginRun) extendInventory(result *value.Dict) (err error) {
	changed := false
	if host := value.Field[*value.Dict](result, "add_host"); host != nil {
		groups := pyvalue.StrsAt(host, "groups")
		changed, err = p.addHost(value.Field[string](host, "host_name"), groups, value.Field[*value.Dict](host, "host_vars").Clone())
	} else if group := value.Field[string](result, "add_group"); group != "" {
		changed, err = p.runner.World.GroupBy(p.Host, group, pyvalue.StrsAt(result, "parent_groups"))
	}
	if changed {
		result.Set("changed", true)
	}
	return err
}

// plain returns a value from the plugin as data. A definition that it passes on is rendered now, where Ansible
// would wait until it is read.
func (p *pluginRun) plain(v any) (_ any, err error) {
	v = value.MapLeaves(v, func(leaf any) any {
		switch leaf := leaf.(type) {
		case value.Bytes:
			return string(leaf)
		case *value.Template:
			if !value.HoldsJinja(leaf.Source) {
				return leaf.Source
			}
			rendered, problem := p.run.Scope.Render(leaf)
			if problem != nil {
				p.note("warnings", fmt.Sprintf("a template in the result stays text: %v", problem))
				return leaf.Source
			}
			return rendered
		case value.Sealed, value.Object:
			rendered, problem := p.run.Scope.Render(leaf)
			err = cmp.Or(err, problem)
			return rendered
		}
		return leaf
	})
	return v, err
}
