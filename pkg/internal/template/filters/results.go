package filters

import (
	"errors"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// resultTests are the tests on what a task registered.
func resultTests() table {
	failed, succeeded := resultTest(flag("failed", false), true), resultTest(flag("failed", false), false)
	changed, skipped := resultTest(hasChanged, true), resultTest(flag("skipped", false), true)
	return table{
		"failed": failed, "failure": failed,
		"succeeded": succeeded, "success": succeeded, "successful": succeeded,
		"changed": changed, "change": changed,
		"skipped": skipped, "skip": skipped,
		"unreachable": resultTest(flag("unreachable", false), true),
		"reachable":   resultTest(flag("unreachable", false), false),
		"started":     resultTest(flag("started", true), true),
		"finished":    resultTest(flag("finished", true), true),
		"timedout":    resultTest(hasTimedOut, true),
	}
}

type resultCheck func(c *jinja.Call, result any) (bool, error)

func resultTest(check resultCheck, wanted bool) *jinja.Function {
	return lazy("", func(c *jinja.Call, in any) (any, error) {
		if !jinja.IsMapping(in) {
			return nil, errors.New("want a task's result, which is a dict, not " + value.TypeName(in))
		}
		holds, err := check(c, in)
		return holds == wanted, err
	})
}

func flag(name string, ifAbsent bool) resultCheck {
	return func(c *jinja.Call, result any) (bool, error) {
		v, found, err := member(c, result, name)
		if !found {
			return ifAbsent, err
		}
		return value.Truthy(v), err
	}
}

// hasChanged looks at the results of a loop if the whole does not say.
func hasChanged(c *jinja.Call, result any) (bool, error) {
	if changed, found, err := member(c, result, "changed"); found {
		return value.Truthy(changed), err
	}
	results, _, err := member(c, result, "results")
	if !is[*value.List](results) {
		return false, err
	}
	items, err := definedItems(c, results)
	if len(items) == 0 || !jinja.IsMapping(items[0]) {
		return false, err
	}
	for _, item := range items {
		if changed, err := flag("changed", false)(c, item); changed || err != nil {
			return changed, err
		}
	}
	return false, nil
}

func hasTimedOut(c *jinja.Call, result any) (bool, error) {
	details, _, err := member(c, result, "timedout")
	if !value.Truthy(details) {
		return false, err
	}
	return flag("period", false)(c, details)
}
