package jinja

import (
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// rendering is one run of a template, with all that it includes.
type rendering struct {
	vars       *Vars
	owner      *entry // the variable whose leaf this is, if any
	program    *program
	place      diag.Place
	secret     bool           // the source itself is secret
	loop       bool           // it is a with_NAME keyword, and has no source
	searchPath []string       // for includes; nil outside template files
	copies     map[string]any // its own copies of variables, if it changes containers in place
	grown      map[*value.List]bool

	unit  unit
	frame frame
	out   output
}

// unit is one source taking part in a rendering: the template, or one that it loaded.
type unit struct {
	*rendering
	source    *program
	file      diag.Place  // its line is zero if the source is a whole file
	inherited *value.Dict // the locals of the template that loaded it
	isolated  bool        // it was loaded without context, so it sees no variables
	root      *frame

	blocks  map[string][]definedBlock // for each name, the most derived first
	extends *unit
}

func (r *rendering) spellsOut(text string) bool {
	return r != nil && !r.secret && strings.Contains(r.program.source, text)
}

func (u *unit) placeOf(line int) diag.Place {
	if u.file.Line != 0 {
		return u.file
	}
	return diag.Place{File: u.file.File, Line: line}
}

// spareRendering returns a blank rendering. Most are done with at once, and can be used again.
func (s *Session) spareRendering() *rendering {
	last := len(s.spare) - 1
	if last < 0 {
		return &rendering{}
	}
	r := s.spare[last]
	s.spare = s.spare[:last]
	return r
}

func (s *Session) recycle(r *rendering) {
	if !r.program.captures {
		*r = rendering{}
		s.spare = append(s.spare, r)
	}
}

// render runs a template. Its value keeps its type if it printed one thing only.
func (s *Session) render(r *rendering) (any, error) {
	outer := s.task
	s.task = r
	r.unit = unit{rendering: r, source: r.program, file: r.place}
	r.out = s.newOutput()
	err := s.runUnit(&r.unit, &r.frame, &r.out)
	result := r.out.finish()
	s.task = outer
	if r.program.newlines > 0 {
		result, _ = textOf(result)
	}
	if text, ok := result.(string); ok && r.program.newlines > 0 {
		if lost := r.program.newlines - trailingNewlines(text); lost > 0 {
			result = text + strings.Repeat(r.program.ending, lost)
		}
	}
	return result, err
}

// runUnit runs a source in a new frame, and then the template that it extends.
func (s *Session) runUnit(u *unit, f *frame, out *output) error {
	if u.source.err != nil {
		return s.locate(u.source.err, u.placeOf(u.source.line))
	}
	defer s.ascend(u.source.weight)
	if err := s.descend(u.source.weight); err != nil {
		return s.locate(err, u.placeOf(1))
	}
	*f = frame{Session: s, unit: u, slots: make([]any, u.source.layout.size)}
	u.root = f
	u.addBlocks()
	if err := u.source.body.run(f, out); err != nil || u.extends == nil {
		return err
	}
	out.muted = false
	u.extends.inherited, u.extends.blocks = f.visible(u.source.top), u.blocks
	return s.runLoaded(u.extends, out)
}

// output collects what a template prints. The text of all outputs shares one stack.
type output struct {
	session *Session
	start   int
	pieces  int
	only    any  // the first piece, while there is no second
	muted   bool // the template extends another, so only its blocks count
}

func (s *Session) newOutput() output {
	return output{session: s, start: len(s.text)}
}

func (o *output) print(v any) error {
	if v == nil || o.muted {
		return nil
	}
	if err := defined(v); err != nil {
		return err
	}
	switch o.pieces++; o.pieces {
	case 1:
		o.only = unblank(v)
		return nil
	case 2:
		if err := o.write(o.only); err != nil {
			return err
		}
	}
	return o.write(v)
}

func (o *output) write(v any) error {
	s := o.session
	switch v := v.(type) {
	case string:
		return o.writeText(v)
	case Unsealed:
		return o.writeText(v.Text)
	case int:
		s.text = strconv.AppendInt(s.text, int64(v), 10)
		return nil
	case value.Bytes:
		return o.writeText(string(v))
	case omitType:
		return nil
	}
	plain, err := s.force(v, forOutput)
	if err != nil {
		return err
	}
	return o.writeText(value.Str(plain))
}

func (o *output) writeText(text string) error {
	s := o.session
	if err := CheckText(len(s.text) + len(text)); err != nil {
		return err
	}
	s.text = append(s.text, text...)
	s.steps += len(text) / bytesPerStep
	return nil
}

// finish returns None for no pieces, the piece itself for one, and otherwise their text.
func (o *output) finish() any {
	if o.pieces < 2 {
		return o.only
	}
	return o.finishText()
}

func (o *output) finishText() string {
	s := o.session
	text := string(s.text[o.start:])
	s.text = s.text[:o.start]
	return text
}

// collect returns what run prints, as the value of a macro or a block.
func (s *Session) collect(run func(out *output) error) (any, error) {
	out := s.newOutput()
	err := run(&out)
	return undefinedAsValue(out.finish(), err)
}
