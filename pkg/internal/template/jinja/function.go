package jinja

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Function is a filter, a test, a lookup, a method or a global function.
type Function struct {
	Params   []string // the parameters after the input, which callers give by position or by name
	Required int      // how many of Params must be given
	Rest     bool     // more positional arguments are welcome, in Call.Rest
	Keywords bool     // other named arguments are welcome, in Call.Keywords
	Mode     Mode
	Seals    SealUse
	// Pure declares that the result depends on nothing but the arguments and the variables that Run
	// reads, unless the call is marked volatile. No other function's result is shared between hosts.
	Pure bool
	// Run must not change its input or arguments. Its errors put any value that they name in
	// quotes, so that a secret can be masked. An *Undefined error counts as the result.
	// If it waits for anything, it stops when the call's Context ends.
	Run func(c *Call, in any) (any, error)
	// SeesIdentity says that the result shows which containers are one object. The template then works on
	// its own copies, as every template does in Ansible, so that sharing between variables stays unseen.
	SeesIdentity bool
	// External says that it is a project's or a collection's, so that a short name is not ansible.builtin's.
	External bool
}

// Mode says how much of a Function's input and arguments is rendered before it runs.
type Mode uint8

const (
	// Strict functions get plain data. An undefined value anywhere in it is the result.
	Strict Mode = iota
	// Lazy functions get containers whose elements may be deferred or undefined, and read them
	// through the Session. An input or argument that is itself undefined is the result.
	Lazy
	// Raw functions are Lazy, and get undefined inputs and arguments too.
	Raw
	// Carrying functions are Strict, but only move mappings about, so a *Vars stays one: few hosts
	// have no variable that fails.
	Carrying
)

// Call is one call of a Function. It and its Rest are valid until Run returns.
type Call struct {
	*Session
	Rest     []any
	Keywords *value.Dict

	function *Function
	bound    []any
}

// absent marks a parameter that was not given.
type absent struct{}

// Has reports whether parameter i was given.
func (c *Call) Has(i int) bool {
	if i >= len(c.bound) {
		return false
	}
	_, missing := c.bound[i].(absent)
	return !missing
}

// Arg returns parameter i, or fallback if it was not given.
func (c *Call) Arg(i int, fallback any) any {
	if !c.Has(i) {
		return fallback
	}
	return c.bound[i]
}

// Bool returns the truth of parameter i.
func (c *Call) Bool(i int, fallback bool) bool {
	truth, _ := Truth(c.Arg(i, fallback))
	return truth
}

// Text returns parameter i, which must be text.
func (c *Call) Text(i int, fallback string) (string, error) {
	if !c.Has(i) {
		return fallback, nil
	}
	if text, ok := c.bound[i].(string); ok {
		return text, nil
	}
	return "", c.wrongType(i, "text")
}

// Int returns parameter i, which must be an integer.
func (c *Call) Int(i, fallback int) (int, error) {
	if !c.Has(i) {
		return fallback, nil
	}
	if n, ok := AsInt(c.bound[i]); ok {
		return n, nil
	}
	return 0, c.wrongType(i, "an integer")
}

func (c *Call) wrongType(i int, wanted string) error {
	if err := defined(c.bound[i]); err != nil {
		return err
	}
	return TypeErrorf("%s must be %s, not %s", c.function.Params[i], wanted, value.TypeName(c.bound[i]))
}

// arguments are those of one call. The last len(names) values are the named ones.
type arguments struct {
	values []any
	names  []string
}

func (a arguments) positional() []any { return a.values[:len(a.values)-len(a.names)] }
func (a arguments) named() []any      { return a.values[len(a.values)-len(a.names):] }

// Apply calls a function. The result may be an *Undefined, or an Unsealed that was in the arguments.
func (s *Session) Apply(f *Function, in any, args []any, keywords *value.Dict) (any, error) {
	base := len(s.arguments)
	defer s.dropArguments(base)
	s.arguments = append(s.arguments, args...)
	var names []string
	for name, v := range keywords.All() {
		s.arguments, names = append(s.arguments, v), append(names, name)
	}
	defer s.ascend(1)
	if err := s.descend(1); err != nil {
		return nil, err
	}
	return s.invoke(f, in, arguments{s.arguments[base:], names})
}

func (s *Session) dropArguments(base int) { s.arguments = s.arguments[:base] }

// invoke calls a function with arguments that it may overwrite.
func (s *Session) invoke(f *Function, in any, args arguments) (result any, err error) {
	outer := s.seals
	s.seals = sealLog{wanted: f.Seals == RestoresSeals}
	result, err = s.prepareAndRun(f, in, args)
	if err == nil && s.seals.dropped != nil {
		result, _, err = s.restoreSeals(result, s.seals.dropped, 0)
	}
	s.seals = outer
	return result, err
}

func (s *Session) prepareAndRun(f *Function, in any, args arguments) (any, error) {
	if _, ok := in.(blank); ok && f.Mode == Raw {
		in = Undefinedf("an inline if is false and has no else")
	}
	in, err := s.prepare(f.Mode, f.Seals, in)
	for i := 0; i < len(args.values) && err == nil; i++ {
		args.values[i], err = s.prepare(f.Mode, f.Seals, args.values[i])
	}
	if err != nil {
		return undefinedAsValue(nil, err)
	}
	if s.callDepth == len(s.calls) {
		s.calls = append(s.calls, &Call{Session: s})
	}
	c := s.calls[s.callDepth]
	if err := c.bind(f, args); err != nil {
		return nil, err
	}
	s.callDepth++
	result, err := c.run(in)
	s.callDepth--
	if err == nil {
		err = s.spendOn(result)
	}
	return undefinedAsValue(result, err)
}

func (c *Call) run(in any) (any, error) {
	if c.function.Pure {
		return c.function.Run(c, in)
	}
	c.MarkVolatile()
	if err := c.stopped(); err != nil {
		return nil, err
	}
	result, err := c.function.Run(c, in)
	return result, cmp.Or(c.stopped(), err)
}

func (s *Session) prepare(mode Mode, seals SealUse, v any) (_ any, err error) {
	switch {
	case mode == Strict && seals == KeepsSeals:
		return s.forceWithSeals(v, forFunction)
	case mode == Strict:
		return s.Force(v)
	case mode == Carrying:
		return s.force(v, forCarrying)
	case seals == KeepsSeals:
		v, err = s.Carry(v)
	default:
		v, err = s.Resolve(v)
	}
	if err == nil && mode == Lazy {
		err = defined(v)
	}
	return unblank(v), err
}

// spendOn charges for a call by the text that it made.
func (s *Session) spendOn(result any) error {
	s.steps += 2
	text, _ := result.(string)
	return s.spendText(len(text))
}

func (c *Call) bind(f *Function, args arguments) error {
	positional := args.positional()
	taken := min(len(positional), len(f.Params))
	if taken < len(positional) && !f.Rest {
		return TypeErrorf("takes at most %d arguments, but got %d", len(f.Params), len(positional))
	}
	c.function, c.Keywords = f, nil
	c.bound, c.Rest = append(c.bound[:0], positional[:taken]...), slices.Clip(positional[taken:])
	for i, v := range args.named() {
		if err := c.bindNamed(args.names[i], v); err != nil {
			return err
		}
	}
	for i := taken; i < f.Required; i++ {
		if !c.Has(i) {
			return TypeErrorf("needs the argument %s", f.Params[i])
		}
	}
	return nil
}

func (c *Call) bindNamed(name string, v any) error {
	i := slices.Index(c.function.Params, name)
	switch {
	case i >= 0 && c.Has(i), c.Keywords.Has(name):
		return TypeErrorf("got the argument %q twice", name)
	case i >= 0:
		for len(c.bound) <= i {
			c.bound = append(c.bound, absent{})
		}
		c.bound[i] = v
	case !c.function.Keywords:
		return TypeErrorf("has no argument %q", name)
	default:
		if c.Keywords == nil {
			c.Keywords = value.NewDict(2)
		}
		c.Keywords.Set(name, v)
	}
	return nil
}

// blame names the function that an error came from, unless it came from a template inside it.
func blame(err error, role, name string) error {
	if err == nil || isLocated(err) {
		return err
	}
	return fmt.Errorf("%s %s: %w", role, name, err)
}

// blamePlugin is blame for a filter, test or lookup. One that map or select called keeps the blame.
func blamePlugin(err error, kind PluginKind, name string, f *Function) error {
	if _, blamed := err.(*pluginError); blamed || err == nil || isLocated(err) { //nolint:errorlint // not one that a filter has worded anew
		return err
	}
	if kind != LookupPlugin && !f.External && !strings.Contains(name, ".") {
		name = fqcn.Builtin + "." + name
	}
	return &pluginError{kind, name, err}
}

// pluginError is the failure of a filter, test or lookup.
type pluginError struct {
	kind  PluginKind
	name  string
	cause error
}

func (e *pluginError) Error() string {
	return fmt.Sprintf(phrase.PluginFailed, e.kind, e.name, e.cause)
}

func (e *pluginError) Unwrap() error { return e.cause }
