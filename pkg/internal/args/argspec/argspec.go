// Package argspec checks values against Ansible's argument specifications, and converts them
// to its types. It serves roles, keywords and the actions that run on the controller.
package argspec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Validate returns all that is wrong with args, given a mapping of option names to their specs.
// The messages have a module's order and key phrases, because playbooks test for them.
func Validate(options, args *value.Dict) []string {
	var v validation
	v.mapping(value.DictOf("options", options), args)
	if len(v.unknown) > 0 {
		slices.Sort(v.unknown)
		v.complain("%s", unsupported(slices.Compact(v.unknown), v.supported))
	}
	return v.problems
}

func unsupported(unknown, supported []string) string {
	return fmt.Sprintf("%s. Supported parameters include: %s.", strings.Join(unknown, ", "), strings.Join(supported, ", "))
}

type validation struct {
	path     []string // the options that lead to the mapping being checked
	problems []string
	// unknown lists the arguments that no spec names. supported lists what was allowed in place of the first.
	unknown, supported []string
}

func (v *validation) complain(format string, args ...any) {
	problem := fmt.Sprintf(format, args...)
	if len(v.path) > 0 {
		problem += " found in " + strings.Join(v.path, " -> ")
	}
	v.problems = append(v.problems, problem)
}

// mapping checks args against a spec that has options, and then what is nested in them.
func (v *validation) mapping(spec, args *value.Dict) {
	options := value.Field[*value.Dict](spec, "options")
	v.noteUnknown(options, args)
	v.exclusions(spec, args)
	given := v.complete(options, args)
	forEachArg := func(check func(name string, spec *value.Dict, arg any)) {
		for name, arg := range given.Clone().All() {
			check(name, value.Field[*value.Dict](options, name), arg)
		}
	}
	forEachArg(func(name string, spec *value.Dict, arg any) { given.Set(name, v.convert(name, spec, arg)) })
	forEachArg(v.choices)
	v.relations(spec, given)
	forEachArg(v.nested)
}

func (v *validation) noteUnknown(options, args *value.Dict) {
	var known, listed []string
	for _, name := range slices.Sorted(slices.Values(options.Names())) {
		aliases := pyvalue.StrsAt(value.Field[*value.Dict](options, name), "aliases")
		known = append(append(known, name), aliases...)
		if len(aliases) > 0 {
			name += " (" + strings.Join(aliases, ", ") + ")"
		}
		listed = append(listed, name)
	}
	for name := range args.All() {
		if slices.Contains(known, name) {
			continue
		}
		if len(v.unknown) == 0 {
			v.supported = listed
		}
		v.unknown = append(v.unknown, strings.Join(append(slices.Clip(v.path), name), "."))
	}
}

// complete returns the arguments under their main names, and with their defaults.
func (v *validation) complete(options, args *value.Dict) *value.Dict {
	given := &value.Dict{}
	var missing []string
	for name := range options.All() {
		spec := value.Field[*value.Dict](options, name)
		for _, spelling := range append([]string{name}, pyvalue.StrsAt(spec, "aliases")...) {
			if arg, found := args.Get(spelling); found {
				given.Set(name, arg)
			}
		}
		fallback, required := value.Field[any](spec, "default"), value.Truthy(value.Field[any](spec, "required"))
		switch {
		case required && fallback != nil:
			v.complain("required and default are mutually exclusive for %s", name)
		case given.Has(name):
		case required:
			missing = append(missing, name)
		case fallback != nil:
			given.Set(name, fallback)
		case value.Truthy(value.Field[any](spec, "apply_defaults")):
			given.Set(name, &value.Dict{})
		}
	}
	slices.Sort(missing)
	if len(missing) > 0 {
		v.complain("missing required arguments: %s", strings.Join(missing, ", "))
	}
	return given
}

// convert returns an argument as its type, or else as it was.
func (v *validation) convert(name string, spec *value.Dict, arg any) any {
	if arg == nil && !value.Truthy(value.Field[any](spec, "required")) && value.Field[any](spec, "default") == nil {
		return nil
	}
	converted, err := Convert(cmp.Or(value.Field[string](spec, "type"), "str"), arg)
	if err != nil {
		v.complain("argument '%s' %v", name, err)
		return arg
	}
	list, isList := converted.(*value.List)
	kind := value.Field[string](spec, "elements")
	if !isList || kind == "" {
		return converted
	}
	elements := value.NewList()
	for _, element := range list.Items {
		if element, err = Convert(kind, element); err != nil {
			v.complain("Elements value for option '%s' %v", name, err)
		} else {
			elements.Items = append(elements.Items, element)
		}
	}
	return elements
}

func (v *validation) choices(name string, spec *value.Dict, arg any) {
	choices, limited := value.Items(value.Field[any](spec, "choices"))
	isChoice := func(arg any) bool {
		return slices.ContainsFunc(choices, func(choice any) bool {
			// YAML reads a bare yes as true, and the str type has made that "True".
			return value.Equal(choice, arg) || (arg == "True" || arg == "False") && toBool(choice) == toBool(arg)
		})
	}
	format, rejected := "value of %s must be one of: %s, got: %s", []any{arg}
	if list, isList := arg.(*value.List); isList {
		format, rejected = "value of %s must be one or more of: %s. Got no match for: %s", slices.Clone(list.Items)
	}
	if rejected = slices.DeleteFunc(rejected, isChoice); !limited || len(rejected) == 0 {
		return
	}
	if value.Truthy(value.Field[any](spec, "no_log")) {
		rejected = []any{"a hidden value"}
	}
	v.complain(format, name, strings.Join(each.Map(choices, value.Str), ", "), strings.Join(each.Map(rejected, value.Str), ", "))
}

func (v *validation) nested(name string, spec *value.Dict, arg any) {
	holdsMappings := value.Field[any](spec, "type") == "dict" || value.Field[any](spec, "elements") == "dict"
	if !holdsMappings || value.Field[any](spec, "options") == nil {
		return
	}
	v.path = append(v.path, name)
	for _, element := range pyvalue.AsList(arg) {
		if args, isDict := element.(*value.Dict); isDict {
			v.mapping(spec, args)
		}
	}
	v.path = v.path[:len(v.path)-1]
}

func (v *validation) exclusions(spec, args *value.Dict) {
	for _, group := range pyvalue.AsList(value.Field[any](spec, "mutually_exclusive")) {
		if len(pyvalue.Strs(group))-len(absent(args, group)) > 1 {
			v.complain("parameters are mutually exclusive: %s", strings.Join(pyvalue.Strs(group), "|"))
		}
	}
}

// relations checks the rules that tie a mapping's arguments to each other.
func (v *validation) relations(spec, given *value.Dict) {
	for _, group := range pyvalue.AsList(value.Field[any](spec, "required_together")) {
		if n := len(absent(given, group)); n > 0 && n < len(pyvalue.Strs(group)) {
			v.complain("parameters are required together: %s", strings.Join(pyvalue.Strs(group), ", "))
		}
	}
	for _, group := range pyvalue.AsList(value.Field[any](spec, "required_one_of")) {
		if len(absent(given, group)) == len(pyvalue.Strs(group)) {
			v.complain("one of the following is required: %s", strings.Join(pyvalue.Strs(group), ", "))
		}
	}
	for _, rule := range pyvalue.AsList(value.Field[any](spec, "required_if")) {
		v.requiredIf(pyvalue.AsList(rule), given)
	}
	for name, needs := range value.Field[*value.Dict](spec, "required_by").All() {
		if lacking := absent(given, needs); value.Field[any](given, name) != nil && len(lacking) > 0 {
			v.complain("missing parameter(s) required by '%s': %s", name, strings.Join(lacking, ", "))
		}
	}
}

// requiredIf checks [option, value, needed options, whether one of them is enough].
func (v *validation) requiredIf(rule []any, given *value.Dict) {
	if len(rule) < 3 || !value.Equal(value.Field[any](given, value.Str(rule[0])), rule[1]) {
		return
	}
	lacking, quantity := absent(given, rule[2]), "all"
	if len(rule) > 3 && value.Truthy(rule[3]) {
		quantity = "any"
	}
	if len(lacking) > 0 && (quantity == "all" || len(lacking) == len(pyvalue.Strs(rule[2]))) {
		v.complain("%s is %s but %s of the following are missing: %s", value.Str(rule[0]), value.Str(rule[1]), quantity, strings.Join(lacking, ", "))
	}
}

func absent(args *value.Dict, group any) []string {
	return slices.DeleteFunc(pyvalue.Strs(group), args.Has)
}
