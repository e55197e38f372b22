package jinja

import (
	"fmt"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Vars is a Scope bound to a Session. It keeps every leaf that it has rendered.
// As a value in a template it is a mapping.
type Vars struct {
	session   *Session
	scope     Scope
	entries   map[string]*entry
	blank     []entry // allocated ahead
	slab      []entry // what blank was after the last Release
	nested    bool    // it is reached through a variable, as hostvars[h] is
	alsoWrote func(text string) bool
}

// Result is a finished value: plain data without omit, tuples or anything deferred.
type Result struct {
	Value    any
	Sealed   any  // Value with an Unsealed for each vault value, or nil if there is none
	Omitted  bool // the whole value was omit
	Secret   bool // it drew on a vault; also set beside an error
	Volatile bool // it drew on chance, the time or the outside world
}

// entry is a variable that has been looked up.
type entry struct {
	Variable
	name  string
	found bool
	vars  *Vars
	bound any // the definition, with thunks for leaves

	reads      []*entry // what its templates have read so far
	lastReader *entry
	visit      int // the last walk of allReads that met it
}

// Bind returns the variables of a scope, with nothing rendered yet.
func (s *Session) Bind(scope Scope) *Vars {
	if v := s.released; v != nil {
		v.scope, s.released = scope, nil
		return v
	}
	const roomLimit = 256
	room := 0
	if s.lastBound != nil {
		room = min(len(s.lastBound.entries), roomLimit)
	}
	s.lastBound = s.newVars(scope, room)
	return s.lastBound
}

// Release hands v's memory to the session's next Bind. Its results stay good, but v must not be used again.
func (v *Vars) Release() {
	if len(v.slab) < len(v.entries) {
		v.slab = make([]entry, len(v.entries)+len(v.entries)/8)
	}
	for i := range v.slab[:len(v.entries)] {
		v.slab[i] = entry{reads: v.slab[i].reads[:0]}
	}
	clear(v.entries)
	v.blank, v.session.released = v.slab, v
}

func (s *Session) newVars(scope Scope, room int) *Vars {
	return &Vars{session: s, scope: scope, entries: make(map[string]*entry, room), blank: make([]entry, room)}
}

// Get renders a variable.
func (v *Vars) Get(name string) (Result, error) {
	result, err := v.finish(func() (any, error) {
		found, ok, err := v.carry(name)
		if !ok {
			return nil, &Undefined{subject: name}
		}
		return found, err
	})
	if err != nil {
		err = v.session.locate(err, placeOf(v.entry(name).Value))
	}
	return result, err
}

// Render renders a definition that is not a variable, such as a task's arguments.
func (v *Vars) Render(definition any) (Result, error) {
	result, err := v.finish(func() (any, error) { return v.bindAnonymous(definition), nil })
	if err != nil {
		err = v.session.locate(err, placeOf(definition))
	}
	return result, err
}

// placeOf returns where the first template of a definition is, for a fault that shows only in the
// finished value.
func placeOf(definition any) (place diag.Place) {
	value.AnyLeaf(definition, func(leaf any) bool {
		template, ok := leaf.(*value.Template)
		if ok {
			place = diag.Place{File: template.File, Line: template.Line}
		}
		return ok
	})
	return place
}

// Eval evaluates an expression that has no delimiters around it.
func (v *Vars) Eval(expression string, at diag.Place) (Result, error) {
	return v.finish(func() (any, error) { return v.evaluate(expression, inExpression, at) })
}

// Preview is Eval for a person to read: what fill returns stands in for each undefined part.
func (v *Vars) Preview(expression string, fill func(cause error) any) (Result, error) {
	return v.finish(func() (any, error) {
		found, err := undefinedAsValue(v.evaluate(expression, inExpression, diag.Place{}))
		if err != nil {
			return nil, err
		}
		return v.session.fillGaps(found, fill, 0)
	})
}

func (v *Vars) evaluate(expression string, dialect dialect, at diag.Place) (any, error) {
	compiled := v.session.engine.compile(programKey{expression, dialect, DefaultSyntax()})
	return v.session.render(&rendering{vars: v, program: compiled, place: at})
}

// Reads returns the variables that the templates of a rendered variable read themselves.
func (v *Vars) Reads(name string) []string {
	var names []string
	if e := v.entries[name]; e != nil {
		for _, read := range e.reads {
			if _, global := v.session.engine.globals[read.name]; read.found || !global {
				names = append(names, read.name)
			}
		}
	}
	return names
}

// finish runs one request from outside. A lookup may make one in the middle of another.
func (v *Vars) finish(compute func() (any, error)) (Result, error) {
	s := v.session
	if s.task == nil {
		s.steps, s.trace = 0, 0
	}
	computed, err := compute()
	sealsMet := s.sealsMet
	if err == nil {
		computed, err = s.forceWithSeals(computed, forResult)
	}
	result := Result{Secret: s.trace&touchedSecret != 0, Volatile: s.trace&touchedVolatile != 0}
	if err != nil {
		return result, err
	}
	result.Omitted = computed == Omit
	if !result.Omitted {
		result.Value = computed
	}
	if s.sealsMet != sealsMet {
		if plain, hasSeals := replaceLeaves(result.Value, textOf); hasSeals {
			result.Value, result.Sealed = plain, result.Value
		}
	}
	return result, nil
}

// Lookup returns a variable as a Lazy function would get it: resolved at its top level only.
func (v *Vars) Lookup(name string) (found any, ok bool, err error) {
	found, ok, err = v.carry(name)
	found, _ = v.session.dropSeal(found)
	return found, ok, err
}

func (v *Vars) carry(name string) (found any, ok bool, err error) {
	e := v.read(name)
	if !e.found {
		return nil, false, nil
	}
	found, err = v.session.Carry(e.bound)
	return v.session.private(found), true, err
}

// Has reports whether a variable is defined, and renders nothing.
func (v *Vars) Has(name string) bool {
	return v.read(name).found
}

// Names returns the names of all variables.
func (v *Vars) Names() ([]string, error) {
	if task := v.session.task; task != nil && task.vars == v {
		v.session.trace |= touchedScope
	}
	names := v.scope.Names()
	return names, v.session.Spend(len(names))
}

// With returns these variables, with nothing rendered yet, under some values of a template's.
func (v *Vars) With(values *value.Dict) *Vars {
	v.session.trace |= touchedScope
	return v.session.newVars(&overlay{top: values, under: v.scope, data: true}, 0)
}

// WithDefinitions is With for trusted definitions, which are rendered when they are read.
func (v *Vars) WithDefinitions(definitions *value.Dict) *Vars {
	v.session.trace |= touchedScope
	return v.session.newVars(&overlay{top: definitions, under: v.scope}, 0)
}

// read looks a variable up on behalf of the template being rendered.
func (v *Vars) read(name string) *entry {
	e := v.entry(name)
	if e.Secret {
		v.session.MarkSecret()
	}
	if task := v.session.task; task != nil && task.vars == v && task.owner != nil {
		task.owner.noteRead(e)
	}
	return e
}

func (e *entry) noteRead(read *entry) {
	if read.lastReader == e {
		return
	}
	if read.lastReader == nil || !slices.Contains(e.reads, read) {
		if e.reads == nil {
			e.reads = make([]*entry, 0, 4)
		}
		e.reads = append(e.reads, read)
	}
	read.lastReader = e
}

func (v *Vars) entry(name string) *entry {
	if e, ok := v.entries[name]; ok {
		return e
	}
	if len(v.blank) == 0 {
		v.blank = make([]entry, 1+len(v.entries)/4)
	}
	e := &v.blank[0]
	e.name, e.vars, v.blank = name, v, v.blank[1:]
	e.Variable, e.found = v.scope.Lookup(name)
	switch scope, nested := e.Value.(Scope); {
	case nested:
		e.bound = v.nestedVars(scope)
	case e.Data:
		e.bound = e.Value
	default:
		e.bound = e.bind(e.Value)
	}
	v.entries[name] = e
	return e
}

func (v *Vars) nestedVars(scope Scope) *Vars {
	if scope == v.scope {
		return v
	}
	s := v.session
	nested, ok := s.nested[scope]
	if !ok {
		nested = s.newVars(scope, 0)
		nested.nested, s.nested[scope] = true, nested
	}
	return nested
}

func (v *Vars) bindAnonymous(definition any) any {
	if v.session.task != nil {
		v.session.trace |= touchedScope
	}
	return (&entry{vars: v}).bind(definition)
}

// bind puts a thunk in place of each leaf that needs rendering, and shares all the rest.
func (e *entry) bind(definition any) any {
	bound, _ := replaceLeaves(definition, func(leaf any) (any, bool) {
		switch typed := leaf.(type) {
		case *value.Template, value.Sealed:
			return &thunk{owner: e, leaf: leaf}, true
		case value.Unsafe:
			return string(typed), true
		}
		return leaf, false
	})
	return bound
}

// asDict returns the variables as a dict of deferred values.
func (v *Vars) asDict() (*value.Dict, error) {
	names, err := v.Names()
	dict := value.NewDict(len(names))
	for _, name := range names {
		dict.Set(name, &member{vars: v, name: name})
	}
	return dict, err
}

// member is a deferred element: a variable that has not been looked up.
type member struct {
	deferred
	vars *Vars
	name string
}

// TypeName implements value.Object, with the names that Ansible's type_debug gives.
func (v *Vars) TypeName() string {
	switch {
	case v.isHostvars():
		return "HostVars"
	case v.nested:
		return "HostVarsVars"
	}
	return "dict"
}

// isHostvars tells hostvars itself from one host's variables.
func (v *Vars) isHostvars() bool {
	_, marked := v.scope.(interface{ OfHosts() })
	return marked
}

// Repr implements value.Object.
func (v *Vars) Repr() string { return fmt.Sprintf("<%s>", v.TypeName()) }
