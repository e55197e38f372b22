package jinja

// This file is what a plugin in another process needs to read variables as they are defined.

// Definition returns a variable as its scope has it. Nothing is rendered, and nothing counts as read.
func (v *Vars) Definition(name string) (variable Variable, found bool) {
	e := v.entry(name)
	return e.Variable, e.found
}

// Session returns the session that renders the variables.
func (v *Vars) Session() *Session { return v.session }

// UsedSecret reports whether the result being computed has drawn on a vault so far.
func (s *Session) UsedSecret() bool { return s.trace&touchedSecret != 0 }
