package templating

import (
	"errors"
	"fmt"

	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// python returns the function that calls a plugin. It is not pure, so no result is shared between hosts.
func (p *plugins) python(kind jinja.PluginKind, name string) *jinja.Function {
	return &jinja.Function{Rest: true, Keywords: true, Mode: jinja.Raw, External: true, Run: func(c *jinja.Call, in any) (any, error) {
		if kind == jinja.LookupPlugin {
			if err := c.Effect("run the Python lookup " + name); err != nil {
				return nil, err
			}
		}
		return p.call(c, kind, name, in)
	}}
}

func (p *plugins) call(c *jinja.Call, kind jinja.PluginKind, name string, in any) (any, error) {
	x := p.newExchange(c.Session, "templating.lookup")
	x.Args = value.DictOf("name", name, "basedir", playbookDir(c.Vars()))
	if kind == jinja.LookupPlugin {
		x.Args.Update(value.DictOf("variables", x.Definitions(c.Vars()), "in_loop", c.InLoop()))
		results, err := p.run(x, c.Rest, c.Keywords)
		return c.Unrendered(results), err
	}
	x.Name = "templating.apply"
	x.Args.Update(value.DictOf("kind", string(kind), "variables", x.Values(c.Vars())))
	return p.run(x, append([]any{in}, c.Rest...), c.Keywords)
}

// newExchange returns one in which a plugin may give objects that are not data.
func (p *plugins) newExchange(s *jinja.Session, name string) *Exchange {
	x := NewExchange(s, name)
	x.useObject = func(s *jinja.Session, object *jinja.Foreign, operation string, args []any, keywords *value.Dict) (any, error) {
		x := p.newExchange(s, "templating.use")
		x.Args = value.DictOf("operation", operation)
		return p.run(x, append([]any{object}, args...), keywords)
	}
	return x
}

func (p *plugins) run(x *Exchange, args []any, named *value.Dict) (any, error) {
	// Arguments are rendered before a worker is taken, since they may call plugins themselves.
	positional, err := plugin.Encode(value.NewList(args...), x)
	if err != nil {
		return nil, err
	}
	keywords, err := plugin.Encode(named, x)
	if err != nil {
		return nil, err
	}
	x.Args.Update(value.DictOf("args", positional, "keywords", keywords, "has_failures", x.hasFailures))
	return x.Run(x.session.Context(), p.bridge)
}

func playbookDir(vars *jinja.Vars) any {
	variable, _ := vars.Definition("playbook_dir")
	dir, _ := variable.Value.(string)
	return pyvalue.OrNone(dir)
}

// mayBeArguments reports whether an error is one that another release of a collection may not have, since it takes other arguments or input.
func mayBeArguments(err error) bool {
	return jinja.KindOf(err) == jinja.KindOther || jinja.KindOf(err) == jinja.KindType
}

func isUnknownSetting(err error) bool {
	return errors.Is(err, setting.ErrUnknown)
}

// withFallback returns our own version of a plugin, which leaves a call to the original after some errors.
func (p *plugins) withFallback(ours *jinja.Function, kind jinja.PluginKind, name string, after func(error) bool) *jinja.Function {
	// The wrapper takes any arguments, and hands them on as they are.
	wrapper := &jinja.Function{Rest: true, Keywords: true, Mode: jinja.Raw, Seals: jinja.KeepsSeals, Pure: ours.Pure, SeesIdentity: ours.SeesIdentity}
	wrapper.Run = func(c *jinja.Call, in any) (any, error) {
		result, err := c.Apply(ours, in, c.Rest, c.Keywords)
		if err == nil || !after(err) {
			return result, err
		}
		original, _ := p.inCollection(kind, name) // without it, our own error is the one that helps
		if original == nil {
			return nil, err
		}
		result, theirs := c.Apply(original, in, c.Rest, c.Keywords)
		if theirs != nil {
			return nil, fmt.Errorf("%v; the original %s: %w", err, kind, theirs) //nolint:errorlint // one cause is enough
		}
		return result, nil
	}
	return wrapper
}
