package playbook

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Role is one use of a role, with the parameters and keywords of that use.
type Role struct {
	*roleDefinition
	ref *roleRef
}

// Variables returns what a task of the play itself sees, given the roles whose variables are public.
func (p *Play) Variables(public []*Role) scope.TaskVars {
	t := scope.TaskVars{Play: p.vars, VarsFiles: p.varsFiles, Dir: p.Dir, Magic: []*value.Dict{RoleNames(public)}}
	for _, role := range public {
		t.Defaults = append(append(t.Defaults, role.dependencyDefaults...), role.defaults...)
		t.Vars = append(append(t.Vars, role.dependencyVars...), role.vars...)
	}
	t.Defaults, t.Vars = slices.Clip(t.Defaults), slices.Clip(t.Vars)
	return t
}

// RoleNames returns role_names and the variables like it, for the roles of a play.
func RoleNames(roles []*Role) *value.Dict {
	var own, dependent []string
	for _, role := range roles {
		own, dependent = append(own, role.FullName()), append(dependent, role.dependencyNames...)
	}
	ownNames := value.ListOf(own)
	return value.DictOf(
		"ansible_role_names", value.ListOf(distinctLast(slices.Concat(dependent, own))),
		"ansible_play_role_names", ownNames,
		"ansible_dependent_role_names", value.ListOf(distinctLast(dependent)),
		"role_names", ownNames,
	)
}

// Enter returns a play's variables t as a task inside r sees them. Parents are the roles that depend on r or
// include it, outermost first.
func (r *Role) Enter(t scope.TaskVars, parents ...*Role) scope.TaskVars {
	defaults, vars, params := slices.Concat(t.Defaults, r.dependencyDefaults), slices.Clone(t.Vars), slices.Clone(t.Params)
	var dirs []string
	for _, parent := range parents {
		defaults = append(defaults, parent.defaults...)
		vars = append(append(vars, parent.ref.vars), parent.vars...)
		params = append(params, parent.ref.params)
		dirs = append(dirs, parent.Path)
	}
	dirs = append(dirs, r.Path)
	slices.Reverse(dirs)
	t.Defaults = distinctLast(append(defaults, r.defaults...))
	t.Vars = distinctLast(slices.Concat(vars, r.dependencyVars, r.vars, []*scope.Layer{r.ref.vars}))
	t.Params = slices.Clip(append(params, r.ref.params))
	t.SearchPath = slices.Concat(dirs, t.SearchPath)
	t.Magic = with(t.Magic, r.magic())
	return t
}

func (r *Role) magic() *value.Dict {
	id := sha256.Sum256([]byte(r.Path + r.ref.place.String()))
	return value.DictOf(
		"role_name", r.Name,
		"role_path", r.Path,
		"role_uuid", fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16]),
		"ansible_collection_name", pyvalue.OrNone(r.Collection),
		"ansible_role_name", r.FullName(),
	)
}

// distinctLast keeps the last of equal elements, which among layers is the one that counts.
func distinctLast[T comparable](elements []T) []T {
	kept := slices.Clone(elements)
	slices.Reverse(kept)
	kept = each.Distinct(kept)
	slices.Reverse(kept)
	return kept
}
