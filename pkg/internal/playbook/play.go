package playbook

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Play is a play with its imports and roles expanded.
type Play struct {
	Additions
	Place diag.Place
	Dir   string
	// Playbook is the one that was named to be run, which may have imported the play.
	Playbook string
	// Keywords are the play's own, such as hosts and serial, and those that its tasks inherit.
	Keywords Keywords
	Prompts  []Prompt
	// Setup gathers facts and validates the play's arguments.
	Setup []Step
	// Sections are pre_tasks, roles with tasks, and post_tasks. Handlers run after each.
	Sections [3][]Step

	written   mapping
	context   Context
	vars      []*scope.Layer // the play's own, then those of the imports that led to it
	varsFiles []scope.VarsFile
	roles     []*roleRef
}

// Steps returns those of all sections.
func (p *Play) Steps() []Step {
	return slices.Concat(p.Sections[:]...)
}

// Title returns the play's name, or else its hosts as they were written. The scope may be nil.
func (p *Play) Title(s *scope.Scope) string {
	if name := p.written.field("name"); value.Truthy(name) {
		return label(name, s)
	}
	hosts := p.written.field("hosts")
	if _, isList := hosts.(*value.List); isList {
		return strings.Join(pyvalue.Strs(hosts), ",")
	}
	return label(hosts, s)
}

// expandPlay gives a play its roles and tasks.
func (x *expander) expandPlay() (err error) {
	p := x.play
	if p.Sections, err = x.sections(nil); err != nil {
		return err
	}
	p.Additions = x.Additions
	gathering, err := x.gathering(p.written, p.context)
	if err != nil {
		return err
	}
	validation, err := x.playValidation(p.written, p.context)
	p.Setup = slices.Concat(gathering, validation)
	return cmp.Or(err, checkChoices(p.Keywords))
}

// sections loads a play's parts in Ansible's order, which decides whose variables and handlers win:
// roles, handlers, pre_tasks, post_tasks and last tasks.
func (x *expander) sections(addedRoles []string) (sections [3][]Step, err error) {
	m, c := x.play.written, x.play.context
	x.world.Content.AddDir(x.play.Dir)
	roleSteps, err := x.playRoles(addedRoles, c)
	if err != nil {
		return sections, err
	}
	handlerContext := c
	handlerContext.handlers = true
	handlers, err := x.section(m, "handlers", handlerContext)
	if err != nil {
		return sections, err
	}
	x.Handlers = append(x.Handlers, Tasks(handlers))
	keys := [...]string{"pre_tasks", "tasks", "post_tasks"}
	for _, i := range []int{0, 2, 1} {
		if sections[i], err = x.section(m, keys[i], c); err != nil {
			return sections, err
		}
	}
	sections[1] = slices.Concat(roleSteps, sections[1])
	return sections, nil
}

// playRoles finds all roles before it loads the tasks of any, because their modules and variables serve each other.
func (x *expander) playRoles(added []string, c Context) ([]Step, error) {
	refs := x.play.roles
	for _, name := range added {
		refs = with(refs, &roleRef{name: name})
	}
	var roles []*Role
	for _, ref := range refs {
		role, err := x.findRole(ref, c, nil)
		if err != nil {
			return nil, err
		}
		x.world.Content.AddDir(role.Path)
		roles = append(roles, role)
	}
	x.Named, x.Public = slices.Clone(roles), slices.Clone(roles)
	if x.privateRoles {
		x.Public = x.Public[len(x.play.roles):]
	}
	return x.mainSteps(roles, c)
}

func (x *expander) gathering(m mapping, c Context) ([]Step, error) {
	wanted := m.field("gather_facts")
	if wanted == false || wanted == nil && x.Gathering == "explicit" {
		return nil, nil
	}
	args := m.Filter(func(name string, v any) bool {
		return v != nil && (name == "gather_subset" || name == "gather_timeout" || name == "fact_path")
	})
	task := value.DictOf("name", "Gathering Facts", fqcn.Builtin+".gather_facts", args, "run_once", false)
	if !c.Keywords.Has("tags") {
		task.Set("tags", "always")
	}
	steps, err := x.step(mapping{Dict: task, place: m.place}, c)
	for _, t := range Tasks(steps) {
		t.Gathers, t.Module = true, "gather_facts"
	}
	return steps, err
}
