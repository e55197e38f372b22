package scope

import (
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/facts"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const localFacts = "ansible_local"

// hostFacts is what a host reported. None of it is trusted.
type hostFacts struct {
	reported *value.Dict
	// namespaced is the ansible_facts variable, whose keys lack the ansible_ prefix.
	namespaced func() *value.Dict
	isWhole    bool // it has those of the fact cache already
}

func newFacts(reported *value.Dict) *hostFacts {
	return &hostFacts{reported: reported, namespaced: sync.OnceValue(func() *value.Dict {
		namespaced := value.NewDict(reported.Len())
		for name, v := range reported.All() {
			if name != localFacts {
				name = strings.TrimPrefix(name, "ansible_")
			}
			namespaced.Set(name, v)
		}
		return namespaced
	})}
}

// factVariables shows facts, which may be nil, as variables.
type factVariables struct {
	*hostFacts
	injected bool // each fact is a variable of its own, too
}

// Lookup implements [jinja.Scope].
func (f factVariables) Lookup(name string) (jinja.Variable, bool) {
	if f.hostFacts == nil {
		if name == "ansible_facts" {
			return data(&value.Dict{})
		}
		return jinja.Variable{}, false
	}
	v, reported := f.reported.Get(name)
	switch {
	case name == "ansible_facts":
		return data(f.namespaced())
	case reported && (name == localFacts || f.injected && mayBeVariable(name)):
		return data(v)
	}
	return jinja.Variable{}, false
}

// Names implements [jinja.Scope].
func (f factVariables) Names() []string {
	if f.hostFacts == nil {
		return []string{"ansible_facts"}
	}
	return definedAmong(f, append([]string{"ansible_facts"}, f.reported.Names()...)...)
}

// mayBeVariable keeps a host from steering how it, or any other, is reached. The interpreter
// that was discovered may be read, because [Scope.Setting] never looks at facts.
func mayBeVariable(name string) bool {
	return strings.HasPrefix(name, "discovered_interpreter_") ||
		!access.IsVariable(name) && name != "vars" && name != "omit" && name != "hostvars" && name != facts.Gathered
}
