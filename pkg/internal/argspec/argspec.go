// Package argspec checks values against Ansible's argument specifications, and converts them
// to its types. It serves roles, keywords and the actions that run on the controller.
package argspec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Validate returns all that is wrong with args, given a mapping of option names to their specs.
func Validate(options, args *value.Dict) []string {
	var v validation
	v.mapping(options, args)
	return v.problems
}

type validation struct {
	path     []string // the options that lead to the mapping being checked
	problems []string
}

func (v *validation) complain(format string, args ...any) {
	problem := fmt.Sprintf(format, args...)
	if len(v.path) > 0 {
		problem += " found in " + strings.Join(v.path, " -> ")
	}
	v.problems = append(v.problems, problem)
}

// mapping checks one level, and returns its arguments under their main names and with defaults.
func (v *validation) mapping(options, args *value.Dict) *value.Dict {
	given, known := &value.Dict{}, options.Names()
	var missing []string
	for name := range options.All() {
		spec := value.Field[*value.Dict](options, name)
		aliases := names(field(spec, "aliases"))
		known = append(known, aliases...)
		for _, spelling := range append([]string{name}, aliases...) {
			if arg, found := args.Get(spelling); found {
				given.Set(name, arg)
			}
		}
		fallback, required := field(spec, "default"), value.Truthy(field(spec, "required"))
		switch {
		case required && fallback != nil:
			v.complain("%s cannot both be required and have a default", name)
		case given.Has(name):
		case required:
			missing = append(missing, name)
		case fallback != nil:
			given.Set(name, fallback)
		case value.Truthy(field(spec, "apply_defaults")):
			given.Set(name, &value.Dict{})
		}
	}
	if slices.Sort(missing); len(missing) > 0 {
		v.complain("missing required arguments: %s", strings.Join(missing, ", "))
	}
	for name, arg := range given.All() {
		given.Set(name, v.option(name, value.Field[*value.Dict](options, name), arg))
	}
	unknown := slices.DeleteFunc(args.Names(), func(name string) bool { return slices.Contains(known, name) })
	if len(unknown) > 0 {
		v.complain("unsupported arguments: %s (supported: %s)", strings.Join(unknown, ", "), strings.Join(known, ", "))
	}
	return given
}

// option checks one argument, and returns it converted.
func (v *validation) option(name string, spec *value.Dict, arg any) any {
	if arg == nil && !value.Truthy(field(spec, "required")) && field(spec, "default") == nil {
		return nil
	}
	converted, err := Convert(cmp.Or(value.Field[string](spec, "type"), "str"), arg)
	if err != nil {
		v.complain("argument '%s': %v", name, err)
		return arg
	}
	elements := []any{converted}
	if list, isList := converted.(*value.List); isList {
		elements = list.Items
	}
	for _, element := range elements {
		if kind := value.Field[string](spec, "elements"); kind != "" {
			if element, err = Convert(kind, element); err != nil {
				v.complain("an element of argument '%s': %v", name, err)
				continue
			}
		}
		v.choice(name, spec, element)
		v.nested(name, spec, element)
	}
	return converted
}

func (v *validation) choice(name string, spec *value.Dict, arg any) {
	choices, limited := value.Items(field(spec, "choices"))
	matches := func(choice any) bool {
		// YAML reads a bare yes as true, and the str type has made that "True".
		return value.Equal(choice, arg) || (arg == "True" || arg == "False") && toBool(choice) == toBool(arg)
	}
	if limited && !slices.ContainsFunc(choices, matches) {
		shown := value.Str(arg)
		if value.Truthy(field(spec, "no_log")) {
			shown = "a hidden value"
		}
		v.complain("value of %s must be one of: %s, got: %s", name, strings.Join(names(value.ListOf(choices)), ", "), shown)
	}
}

func (v *validation) nested(name string, spec *value.Dict, arg any) {
	options := value.Field[*value.Dict](spec, "options")
	args, isDict := arg.(*value.Dict)
	if options == nil || !isDict {
		return
	}
	v.path = append(v.path, name)
	v.relations(spec, args, v.mapping(options, args))
	v.path = v.path[:len(v.path)-1]
}

// relations checks the rules that tie a mapping's arguments to each other.
func (v *validation) relations(spec, written, given *value.Dict) {
	for _, group := range items(field(spec, "mutually_exclusive")) {
		if len(names(group))-len(absent(written, group)) > 1 {
			v.complain("only one of these may be given: %s", strings.Join(names(group), ", "))
		}
	}
	for _, group := range items(field(spec, "required_together")) {
		if n := len(absent(given, group)); n > 0 && n < len(names(group)) {
			v.complain("these must be given together: %s", strings.Join(names(group), ", "))
		}
	}
	for _, group := range items(field(spec, "required_one_of")) {
		if len(absent(given, group)) == len(names(group)) {
			v.complain("one of these is required: %s", strings.Join(names(group), ", "))
		}
	}
	for name, needs := range value.Field[*value.Dict](spec, "required_by").All() {
		if lacking := absent(given, needs); field(given, name) != nil && len(lacking) > 0 {
			v.complain("%s also needs: %s", name, strings.Join(lacking, ", "))
		}
	}
	for _, rule := range items(field(spec, "required_if")) {
		v.requiredIf(items(rule), given)
	}
}

// requiredIf checks [option, value, needed options, whether one of them is enough].
func (v *validation) requiredIf(rule []any, given *value.Dict) {
	if len(rule) < 3 || !value.Equal(field(given, value.Str(rule[0])), rule[1]) {
		return
	}
	lacking := absent(given, rule[2])
	oneIsEnough := len(rule) > 3 && value.Truthy(rule[3])
	if len(lacking) > 0 && (!oneIsEnough || len(lacking) == len(names(rule[2]))) {
		v.complain("%s is %s, so these are needed: %s", value.Str(rule[0]), value.Str(rule[1]), strings.Join(lacking, ", "))
	}
}

func absent(args *value.Dict, group any) []string {
	return slices.DeleteFunc(names(group), args.Has)
}

func field(d *value.Dict, name string) any {
	v, _ := d.Get(name)
	return v
}

func items(v any) []any {
	if list, isList := value.Items(v); isList || v == nil {
		return list
	}
	return []any{v}
}

func names(v any) []string {
	var all []string
	for _, item := range items(v) {
		all = append(all, value.Str(item))
	}
	return all
}
