package jinja

import (
	"errors"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
)

// extensionStatement parses do, break or continue, which exist only if ansible.cfg asks for them.
func (p *parser) extensionStatement(tag string) statement {
	extension := "jinja2.ext.loopcontrols"
	if tag == "do" {
		extension = "jinja2.ext.do"
	}
	if !slices.Contains(p.engine.options.Extensions, extension) {
		p.fail(diag.WithHint(errorf(KindSyntax, "bad template: unexpected tag %q", tag), "add "+extension+" to jinja2_extensions in ansible.cfg"))
	}
	switch {
	case tag == "do":
		return &doStatement{p.tuple(p.expression)}
	case !p.inLoop():
		p.failf("%s must be inside a loop", tag)
	case tag == "break":
		return jump{errBreak}
	}
	return jump{errContinue}
}

func (p *parser) inLoop() bool {
	for s := p.scope; s != nil && s.layout == p.scope.layout; s = s.parent {
		if s.isLoop {
			return true
		}
	}
	return false
}

type doStatement struct{ value expr }

func (s *doStatement) run(f *frame, _ *output) error {
	_, err := evalResolved(s.value, f)
	return err
}

// These travel to their loop as errors do. Being located, they arrive unchanged.
var (
	errBreak    error = &located{error: errors.New("break")}
	errContinue error = &located{error: errors.New("continue")}
)

type jump struct{ signal error }

func (j jump) run(*frame, *output) error { return j.signal }
