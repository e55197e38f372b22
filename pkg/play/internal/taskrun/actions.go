package taskrun

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/argspec"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/boolean"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostname"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func (c *call) AddHost(args *value.Dict) (*value.Dict, error) {
	o := argspec.Read(args)
	address := cmp.Or(o.Text("name", ""), o.Text("hostname", ""), o.Text("host", ""))
	written := each.Map(o.Texts("groupname", o.Texts("groups", o.Texts("group")...)...), strings.TrimSpace)
	groups := each.Where(each.Distinct(written), func(group string) bool { return group != "" })
	switch {
	case o.Err != nil:
		return nil, o.Err
	case address == "":
		return nil, phrase.Errorf(phrase.NeedsHost)
	}
	vars := args.Filter(func(key string, _ any) bool {
		return key != "name" && key != "hostname" && key != "groupname" && key != "groups"
	})
	name, port, _ := hostname.Split(address)
	if port != 0 {
		vars.Set("ansible_ssh_port", port)
	}
	c.result.masking.addsHost = true
	for key, v := range vars.All() {
		if scope.SoundsSecret(key) && value.Truthy(v) {
			c.result.masking.passwords = append(c.result.masking.passwords, v)
		}
	}
	added := value.DictOf("host_name", name, "groups", value.ListOf(groups), "host_vars", vars)
	return c.changeInventory(value.DictOf("changed", false, "add_host", added), func() (bool, error) {
		return c.addHost(name, groups, vars)
	})
}

// addHost adds a host, among whose variables a secret stays one.
func (c *call) addHost(name string, groups []string, vars *value.Dict) (changed bool, err error) {
	c.result.Added = []string{name}
	secret := vars.Filter(func(_ string, v any) bool { return !value.Equal(v, scope.SecretsOf(c.run.Scope).MaskLeaves(v)) })
	return scope.AddHost(c.runner.World, name, groups, vars, secret.Names())
}

// changeInventory makes a change and notes it in result, unless failed_when rejects result as it is.
func (c *call) changeInventory(result *value.Dict, change func() (changed bool, err error)) (*value.Dict, error) {
	if c.hasConditions("failed_when") {
		trial := result.Clone()
		trial.Set("failed", false)
		c.judge(trial)
		if flag(trial, "failed") {
			return result, nil
		}
	}
	changed, err := change()
	result.Set("changed", changed)
	return result, err
}

func (c *call) GroupBy(args *value.Dict) (*value.Dict, error) {
	o := argspec.Read(args)
	group := strings.ReplaceAll(o.Text("key", ""), " ", "-")
	parents := each.Map(o.Texts("parents", "all"), func(parent string) string { return strings.ReplaceAll(parent, " ", "-") })
	if err := done(o, "group_by"); err != nil {
		return nil, err
	}
	if group == "" {
		return nil, phrase.Errorf(phrase.NeedsKey)
	}
	result := value.DictOf("changed", false, "add_group", group, "parent_groups", value.ListOf(parents))
	return c.changeInventory(result, func() (bool, error) { return c.runner.World.GroupBy(c.Host, group, parents) })
}

func (c *call) SetStats(args *value.Dict) (*value.Dict, error) {
	if given, _ := args.Get("data"); args.Has("data") && value.TypeName(given) != "dict" {
		return nil, phrase.Errorf(phrase.StatsNeedDict)
	}
	o := argspec.Read(args)
	data := o.Dict("data").Clone()
	// As in Ansible, all that is not yes is no.
	perHost, aggregate := boolean.IsYes(o.Text("per_host", "no")), boolean.IsYes(o.Text("aggregate", "yes"))
	stats := value.DictOf("data", data, "per_host", perHost, "aggregate", aggregate)
	for name := range data.All() {
		if !scope.IsVariableName(name) {
			return nil, phrase.Errorf(phrase.BadName, value.Repr(name))
		}
	}
	return value.DictOf("changed", false, "ansible_stats", stats), done(o, "set_stats")
}

// ValidateArguments checks the variables that a spec names, and the arguments that were provided, against it.
func (c *call) ValidateArguments(args *value.Dict) (*value.Dict, error) {
	o := argspec.Read(args)
	spec, provided := o.Dict("argument_spec"), o.Dict("provided_arguments")
	result := value.DictOf("validate_args_context", o.Dict("validate_args_context").Clone())
	if o.Err != nil || spec == nil {
		return nil, cmp.Or(o.Err, errors.New("validate_argument_spec needs an argument_spec"))
	}
	given := &value.Dict{}
	for name := range spec.All() {
		v, defined, err := c.run.Scope.Get(name)
		if err != nil {
			return nil, err
		}
		if defined {
			given.Set(name, v)
		}
	}
	given.Update(provided)
	problems := argspec.Validate(spec, given)
	if len(problems) == 0 {
		result.Set("msg", phrase.SpecPassed)
		return result, nil
	}
	result.Update(value.DictOf(
		"failed", true, "msg", phrase.SpecFailed+strings.Join(problems, "\n"),
		"argument_spec_data", spec, "argument_errors", value.ListOf(problems),
	))
	return result, nil
}

// wholeNumber reads an option of pause, which drops a number's fraction but refuses one in text.
func wholeNumber(args *value.Dict, o *argspec.Options, name string) float64 {
	if fraction := value.Field[float64](args, name); o.Has(name) && fraction != 0 {
		return math.Trunc(fraction)
	}
	return float64(o.Int(name, 0))
}

func (c *call) Pause(args *value.Dict) (*value.Dict, error) {
	o := argspec.Read(args)
	echo, prompt := o.Bool("echo", true), o.Text("prompt", "")
	seconds, minutes := wholeNumber(args, o, "seconds"), wholeNumber(args, o, "minutes")
	if o.Has("seconds") && o.Has("minutes") {
		return nil, phrase.Errorf(phrase.Exclusive, "minutes|seconds")
	}
	if err := o.Done("pause"); err != nil {
		return nil, err
	}
	var (
		start  = time.Now()
		answer string
		err    error
	)
	switch {
	case o.Has("seconds") || o.Has("minutes"):
		if prompt != "" {
			c.runner.Log.Warn(prompt)
		}
		err = c.sleep(argspec.Seconds(max(seconds+60*minutes, 1)))
	case c.runner.Prompt == nil:
		c.runner.Log.Warn(c.Task.Place.String() + ": there is no terminal, so this pause does not wait")
	default:
		answer, err = c.runner.Prompt(fmt.Sprintf("[%s]\n%s: ", c.Title, cmp.Or(prompt, "Press Enter to go on")), !echo)
		c.interrupted = c.interrupted || err != nil
	}
	stop := time.Now()
	length, unit := stop.Sub(start).Minutes(), "minutes"
	if o.Has("seconds") {
		length, unit = stop.Sub(start).Seconds(), "seconds"
	}
	const layout = "2006-01-02 15:04:05.000000"
	return value.DictOf(
		"changed", false, "rc", 0, "stderr", "", "stdout", "Paused for "+value.Str(math.Round(length*100)/100)+" "+unit,
		"start", start.Format(layout), "stop", stop.Format(layout), "delta", int(stop.Sub(start).Seconds()),
		"echo", echo, "user_input", answer,
	), err
}
