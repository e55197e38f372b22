package jinja

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// lookupFunction is lookup, query or q. A lookup is a Function that gets its terms in Rest and its
// options in Keywords, and returns a list.
type lookupFunction struct {
	name     string
	wantList bool
}

func (l *lookupFunction) TypeName() string { return "function" }
func (l *lookupFunction) Repr() string     { return "<function " + l.name + ">" }

func (l *lookupFunction) call(s *Session, args arguments) (any, error) {
	positional := args.positional()
	if i := slices.IndexFunc(positional, func(v any) bool { return defined(v) != nil }); i >= 0 {
		return positional[i], nil
	}
	if len(positional) == 0 {
		return nil, TypeErrorf("%s needs the name of a lookup", l.name)
	}
	positional[0], _ = textOf(positional[0])
	name, ok := positional[0].(string)
	if !ok {
		return nil, TypeErrorf("the name of a lookup must be text, not %s", value.TypeName(positional[0]))
	}
	request := lookupRequest{name: name, terms: positional[1:], wantList: l.wantList, onError: "strict"}
	for i, v := range args.named() {
		request.setOption(args.names[i], v)
	}
	request.wantList = request.wantList || l.wantList
	return undefinedAsValue(request.run(s))
}

type lookupRequest struct {
	name     string
	terms    []any
	options  *value.Dict
	wantList bool
	onError  any
}

func (r *lookupRequest) setOption(name string, v any) {
	switch name {
	case "wantlist":
		r.wantList, _ = Truth(v)
	case "errors":
		r.onError = v
	case "allow_unsafe": // has had no effect since results are never rendered again
	default:
		if r.options == nil {
			r.options = value.NewDict(2)
		}
		r.options.Set(name, v)
	}
}

func (r *lookupRequest) run(s *Session) (any, error) {
	function, err := s.engine.Find(LookupPlugin, r.name)
	if err != nil {
		return nil, err
	}
	terms := r.terms
	if len(s.task.program.literals) > 0 {
		rendered, _, err := s.renderLiterals(value.Tuple(terms), 0)
		if err != nil {
			return nil, err
		}
		terms, _ = value.Items(rendered)
	}
	result, err := s.Apply(function, nil, terms, r.options)
	if err == nil {
		err = defined(result)
	}
	if err != nil {
		return r.recover(s, blamePlugin(err, LookupPlugin, r.name, function))
	}
	if r.wantList {
		return s.private(result), nil
	}
	return s.unlist(s.private(result))
}

func (r *lookupRequest) recover(s *Session, err error) (any, error) {
	kind := KindOf(err)
	if r.onError != "ignore" && r.onError != "warn" || kind == KindUndefined || kind == KindEffect || isFatal(err) {
		return nil, err
	}
	if r.onError == "warn" {
		s.Warn(err.Error())
	}
	if r.wantList {
		return value.NewList(), nil
	}
	return nil, nil
}

// unlist gives the one result itself, several texts joined by commas, and anything else as it is.
func (s *Session) unlist(result any) (any, error) {
	list, ok := result.(*value.List)
	if !ok || len(list.Items) == 0 {
		return result, nil
	}
	if len(list.Items) == 1 {
		return s.Carry(list.Items[0])
	}
	texts := make([]string, len(list.Items))
	for i, element := range list.Items {
		element, err := s.Resolve(element)
		if texts[i], ok = element.(string); !ok {
			return result, err
		}
	}
	joined := strings.Join(texts, ",")
	return joined, s.spendText(len(joined))
}

// renderLiterals renders the terms that are string literals of the template and hold Jinja. Those
// are as trusted as the template is; text from anywhere else stays data.
func (s *Session) renderLiterals(term any, depth int) (any, bool, error) {
	if text, ok := term.(string); ok && slices.Contains(s.task.program.literals, text) {
		rendered, err := s.renderLiteral(text)
		return rendered, true, err
	}
	if !pyvalue.IsContainer(term) {
		return term, false, nil
	}
	if err := checkNesting(depth); err != nil {
		return nil, false, err
	}
	return mapElements(term, func(element any) (any, bool, error) {
		if err := s.Spend(1); err != nil {
			return nil, false, err
		}
		return s.renderLiterals(element, depth+1)
	})
}

func (s *Session) renderLiteral(source string) (any, error) {
	task := s.task
	return undefinedAsValue(s.render(&rendering{
		vars: task.vars, owner: task.owner, place: task.place, secret: task.secret,
		program: s.engine.compileVariable(source),
	}))
}

// Loop returns the items of a task's with_NAME loop, given the definition under that keyword.
func (v *Vars) Loop(lookup string, terms any) (Result, error) {
	s := v.session
	return v.finish(func() (any, error) {
		function, err := s.engine.Find(LookupPlugin, lookup)
		if err != nil {
			return nil, err
		}
		defer func(outer *rendering) { s.task = outer }(s.task)
		s.task = &rendering{vars: v, program: &program{}, loop: true}
		items, err := s.runLoop(function, v.bindAnonymous(terms))
		if err != nil {
			return nil, s.locate(blamePlugin(err, LookupPlugin, lookup, function), s.task.place)
		}
		return items, nil
	})
}

// InLoop reports whether the running lookup serves a with_NAME keyword, and not a template.
func (s *Session) InLoop() bool { return s.task.loop }

func (s *Session) runLoop(function *Function, definition any) (any, error) {
	resolved, err := s.Resolve(definition)
	if err != nil {
		return nil, err
	}
	terms := pyvalue.Spread(resolved)
	result, err := s.Apply(function, nil, terms, nil)
	if err != nil {
		return nil, err
	}
	if _, ok := value.Items(result); !ok && defined(result) == nil {
		return nil, fmt.Errorf("gave %s, not a list", value.TypeName(result))
	}
	return result, nil
}
