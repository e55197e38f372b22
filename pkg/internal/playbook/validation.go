package playbook

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// playValidation returns the task for validate_argspec, whose specs are in PLAYBOOK.meta.yml.
func (x *expander) playValidation(m mapping, c Context) ([]Step, error) {
	wanted := m.field("validate_argspec")
	if !value.Truthy(wanted) {
		return nil, nil
	}
	s, err := x.scope(c)
	if err != nil {
		return nil, err
	}
	name := label(wanted, s)
	if wanted == true {
		name = x.play.Title(s)
	}
	stem := strings.TrimSuffix(filepath.Base(m.place.File), filepath.Ext(m.place.File))
	path := cmp.Or(scope.FirstFile(stem+".meta.yaml", x.play.Dir), filepath.Join(x.play.Dir, stem+".meta.yml"))
	document, err := x.document(path)
	if err != nil {
		return nil, m.at("validate_argspec").WrapUnplaced(err)
	}
	meta, _ := document.Value.(*value.Dict)
	spec := value.Field[*value.Dict](value.Field[*value.Dict](meta, "argument_specs"), name)
	if spec == nil {
		return nil, m.at("validate_argspec").Errorf("%s has no argument_specs entry named %q", path, name)
	}
	about := value.DictOf("type", "play", "name", name, "argument_spec_name", name, "path", path)
	return x.validation("Validating arguments against arg spec "+name, spec, nil, about, m.place, c)
}

// roleValidation returns the task that checks a role's arguments, if the role describes them.
func (x *expander) roleValidation(role *Role, name string, c Context) ([]Step, error) {
	meta := role.meta
	if path, err := role.file("meta", "argument_specs"); err == nil {
		document, err := x.document(path)
		if err != nil {
			return nil, err
		}
		meta, _ = document.Value.(*value.Dict)
	}
	spec := value.Field[*value.Dict](value.Field[*value.Dict](meta, "argument_specs"), name)
	if spec.Len() == 0 {
		return nil, nil
	}
	title := fmt.Sprintf("Validating arguments against arg spec '%s'", name)
	if summary, _ := spec.Get("short_description"); value.Truthy(summary) {
		title += " - " + value.Str(summary)
	}
	about := value.DictOf("type", "role", "name", role.Name, "argument_spec_name", name, "path", role.Path)
	return x.validation(title, spec, varsOf(role.ref.params), about, role.ref.place, c)
}

func (x *expander) validation(name string, spec, provided, about *value.Dict, at diag.Place, c Context) ([]Step, error) {
	args := value.DictOf(
		"argument_spec", value.Field[*value.Dict](spec, "options").Clone(),
		"provided_arguments", provided.Clone(),
		"validate_args_context", about,
	)
	task := value.DictOf("name", name, fqcn.Builtin+".validate_argument_spec", args, "tags", "always")
	return x.step(mapping{Dict: task, place: at}, c)
}
