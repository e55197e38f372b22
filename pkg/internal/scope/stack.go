package scope

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// rank is a level of Ansible's precedence, lowest first.
type rank int

const (
	rankFallback rank = iota // what a task knows of its connection when no variable says
	rankDefaults
	rankInventory
	rankFacts
	rankIdentity // inventory_hostname, group_names and the like, which no host may report
	rankPlay
	rankVarsFiles
	rankRoleVars
	rankIncluded
	rankRegistered
	rankParams
	rankExtra
	rankMagic
	rankLoop
)

func (r rank) String() string {
	return [...]string{
		"connection default", "role defaults", "inventory", "facts", "magic variable", "play vars", "vars_files",
		"role vars", "include_vars", "registered", "role parameters", "extra vars", "magic variable", "loop",
	}[r]
}

// rankedVars is a set of variables at its rank.
type rankedVars struct {
	jinja.Scope
	rank rank
}

// stack is every variable that one host sees at one moment: the [jinja.Scope] of a task.
type stack struct {
	sources []rankedVars // lowest first
	files   *Files
	host    *host // nil outside a task
	// currentTask, if set, looks up _task.
	currentTask func() (jinja.Variable, bool)
}

func (s *stack) push(r rank, variables jinja.Scope) {
	s.sources = append(s.sources, rankedVars{variables, r})
}

func (s *stack) pushLayers(r rank, layers ...*Layer) {
	for _, layer := range layers {
		if layer != nil && layer.Vars.Len() > 0 {
			s.push(r, layer)
		}
	}
}

func (s *stack) clone() *stack {
	clone := *s
	clone.sources = append(make([]rankedVars, 0, len(s.sources)+2), s.sources...)
	return &clone
}

// WrittenDefinition returns what the inventory's files say of a variable. A condition may
// evaluate text in a record's vars only if that shows that the user wrote it.
func (s *stack) WrittenDefinition(name string) any {
	if s.host == nil {
		return nil
	}
	_, definition := s.host.inInventoryIfLoadable(name)
	return definition
}

// Lookup implements [jinja.Scope].
func (s *stack) Lookup(name string) (jinja.Variable, bool) {
	variable, at := s.find(name, anyRank)
	if at < 0 && name == "vars" {
		return jinja.Variable{Value: s}, true
	}
	if at < 0 && name == currentTask && s.currentTask != nil {
		return s.currentTask()
	}
	return variable, at >= 0
}

func anyRank(rank) bool { return true }

// find returns a name's winning definition among the admitted ranks, and its source's index or -1.
func (s *stack) find(name string, admit func(rank) bool) (jinja.Variable, int) {
	for i, r := range slices.Backward(s.sources) {
		if !admit(r.rank) {
			continue
		}
		variable, found := r.Lookup(name)
		if !found {
			continue
		}
		if _, isDict := variable.Value.(*value.Dict); isDict && s.files.mergesHashes && r.rank < rankMagic {
			lower, _ := (&stack{sources: s.sources[:i], files: s.files}).find(name, admit)
			variable = s.merge(lower, variable)
		}
		return variable, i
	}
	return jinja.Variable{}, -1
}

func (s *stack) merge(low, high jinja.Variable) jinja.Variable {
	lowDict, isDict := low.Value.(*value.Dict)
	if !isDict {
		return high
	}
	highDict, _ := high.Value.(*value.Dict)
	return jinja.Variable{
		Value:  s.files.Combine(lowDict, highDict),
		Data:   low.Data && high.Data,
		Secret: low.Secret || high.Secret,
	}
}

// Names implements [jinja.Scope].
func (s *stack) Names() []string {
	return s.names(anyRank)
}

// names lists each name of the admitted ranks where it is first defined.
func (s *stack) names(admit func(rank) bool) []string {
	return each.Distinct(each.Concat(s.sources, func(r rankedVars) []string {
		if !admit(r.rank) {
			return nil
		}
		return r.Names()
	}))
}

// data wraps a finished value.
func data(v any) (jinja.Variable, bool) {
	return jinja.Variable{Value: v, Data: true}, true
}

// failure is a variable that exists but cannot be computed.
func failure(err error) (jinja.Variable, bool) {
	return jinja.Variable{Value: jinja.Failed(err)}, true
}

// definedAmong returns those of the candidates that variables defines.
func definedAmong(variables jinja.Scope, candidates ...string) []string {
	return slices.DeleteFunc(candidates, func(name string) bool {
		_, found := variables.Lookup(name)
		return !found
	})
}
