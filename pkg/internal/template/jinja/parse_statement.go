package jinja

import (
	"slices"
	"strings"
)

// statements parses up to a tag that starts with one of ends, and stops before that word.
// opened is the tag whose body this is, or "" for a whole template.
func (p *parser) statements(opened string, ends ...string) body {
	defer p.restore(p.nesting)
	var parsed body
	for p.deepen(); ; {
		current := p.next()
		switch current.kind {
		case tokenText:
			parsed = append(parsed, step{current.line, &printStatement{&constant{current.text}}})
		case tokenPrint:
			parsed = append(parsed, step{current.line, &printStatement{p.tuple(p.expression)}})
			p.expectEnd()
		case tokenTag:
			if p.peek().isAny(ends...) {
				return parsed
			}
			parsed = append(parsed, step{current.line, p.statement(current.line, opened, ends)})
			p.expectEnd()
		default:
			if opened != "" {
				p.failf("%s is not closed with %s", opened, ends[len(ends)-1])
			}
			return parsed
		}
	}
}

// bodyOf parses the rest of an opening tag, and the statements after it.
func (p *parser) bodyOf(opened string, ends ...string) body {
	p.accept(":")
	p.expectEnd()
	return p.statements(opened, ends...)
}

// closedBody parses a body and its closing word.
func (p *parser) closedBody(opened string) body {
	parsed := p.bodyOf(opened, "end"+opened)
	p.next()
	return parsed
}

func (p *parser) statement(line int, opened string, ends []string) statement {
	switch tag := p.expectName(); tag {
	case "if":
		return p.ifStatement()
	case "for":
		return p.forStatement()
	case "set":
		return p.setStatement()
	case "with":
		return p.withStatement(line)
	case "filter":
		return &printStatement{p.captured("filter", true)}
	case "macro":
		return p.macroStatement()
	case "call":
		return p.callStatement()
	case "print":
		return p.printStatement()
	case "autoescape":
		return p.autoescapeStatement()
	case "block":
		return p.blockStatement()
	case "do", "break", "continue":
		return p.extensionStatement(tag)
	case "extends", "include", "import", "from":
		return p.loadingStatement(tag)
	default:
		if opened != "" {
			p.failf("unexpected tag %q inside %s, which goes on with %s", tag, opened, strings.Join(ends, " or "))
		}
		p.failf("unexpected tag %q", tag)
		return nil
	}
}

// within parses in another scope. A new scope is not a branch, even inside one.
func (p *parser) within(inner *scope, parse func()) {
	outer, optional := p.scope, p.optional
	p.scope, p.optional = inner, false
	parse()
	p.scope, p.optional = outer, optional
}

func (p *parser) newScope() *scope {
	return &scope{parent: p.scope, layout: p.scope.layout}
}

func (p *parser) ifStatement() statement {
	defer func(optional bool) { p.optional = optional }(p.optional)
	p.optional = true
	parsed := &ifStatement{}
	for more := true; more; more = p.accept("elif") {
		parsed.branches = append(parsed.branches, branch{p.peek().line, p.tuple(p.or), p.bodyOf("if", "elif", "else", "endif")})
	}
	if p.accept("else") {
		parsed.otherwise = p.bodyOf("if", "endif")
	}
	p.next()
	return parsed
}

func (p *parser) forStatement() statement {
	parsed := &forStatement{scope: p.newScope(), filterScope: p.newScope(), otherwise: scopedBody{scope: p.newScope()}}
	parsed.scope.isLoop = true
	item := p.targets(false)
	parsed.item = item.declared(parsed.scope)
	if slices.Contains(parsed.scope.names, "loop") {
		p.failf("the variable of a loop cannot be named loop")
	}
	p.expect("in")
	parsed.source = p.tuple(p.or)
	if p.accept("if") {
		parsed.filterItem = item.declared(parsed.filterScope)
		p.within(parsed.filterScope, func() { parsed.filter = p.expression() })
	}
	parsed.recursive = p.accept("recursive")
	first := len(p.references)
	p.within(parsed.scope, func() { parsed.body = p.bodyOf("for", "else", "endfor") })
	parsed.loopIndex = p.declareIfMentioned("loop", parsed.scope, first)
	if p.accept("else") {
		p.within(parsed.otherwise.scope, func() { parsed.otherwise.body = p.bodyOf("for", "endfor") })
	}
	p.next()
	return parsed
}

// targets parses what is assigned to: one target, or several with commas.
func (p *parser) targets(namespaces bool) target {
	first := p.target(namespaces)
	if !p.peek().is(",") {
		return first
	}
	parts := []target{first}
	for p.accept(",") && !p.peek().isAny("in", ")") {
		parts = append(parts, p.target(namespaces))
	}
	return target{parts: parts}
}

func (p *parser) target(namespaces bool) target {
	defer p.restore(p.nesting)
	if p.accept("(") && p.deepen() {
		inner := p.targets(false)
		p.expect(")")
		return inner
	}
	name := p.assignableName()
	if namespaces && p.accept(".") {
		return target{namespace: p.word(name), name: p.expectName()}
	}
	return target{name: name}
}

func (p *parser) assignableName() string {
	if p.peek().isAny("true", "false", "none", "True", "False", "None") {
		p.unexpected("a name")
	}
	return p.expectName()
}

func (p *parser) setStatement() statement {
	assigned := p.targets(true).declared(p.scope)
	if p.accept("=") {
		return &setStatement{assigned, p.tuple(p.expression)}
	}
	return &setStatement{assigned, p.captured("set", p.accept("|"))}
}

// captured parses the filters of a set or filter block, and the body whose value they get.
func (p *parser) captured(tag string, hasFilters bool) expr {
	block := &capture{scopedBody{scope: p.newScope()}}
	result := p.filterChain(block, hasFilters)
	p.within(block.scope, func() { block.body = p.closedBody(tag) })
	return result
}

func (p *parser) filterChain(input expr, more bool) expr {
	defer p.restore(p.nesting)
	for ; more && p.deepen(); more = p.accept("|") {
		input = p.filter(input)
	}
	return input
}

// withStatement gives a scope whose body opens with the assignments.
func (p *parser) withStatement(line int) statement {
	parsed := &scopedBody{scope: p.newScope()}
	for more := p.peek().kind != tokenEnd; more; more = p.accept(",") {
		assigned := p.targets(false).declared(parsed.scope)
		p.expect("=")
		parsed.body = append(parsed.body, step{line, &setStatement{assigned, p.expression()}})
	}
	p.within(parsed.scope, func() { parsed.body = append(parsed.body, p.closedBody("with")...) })
	return parsed
}

// autoescapeStatement gives only a scope: Ansible's native output is never escaped.
func (p *parser) autoescapeStatement() statement {
	p.expression()
	parsed := &scopedBody{scope: p.newScope()}
	p.within(parsed.scope, func() { parsed.body = p.closedBody("autoescape") })
	return parsed
}

func (p *parser) printStatement() statement {
	var printed body
	for more := p.peek().kind != tokenEnd; more; more = p.accept(",") {
		printed = append(printed, step{p.peek().line, &printStatement{p.expression()}})
	}
	return printed
}

func (p *parser) macroStatement() statement {
	name := p.assignableName()
	assigned := target{name: name}.declared(p.scope)
	definition := p.newMacro(name)
	p.parameters(definition)
	p.macroBody(definition, "macro")
	return &setStatement{assigned, definition}
}

func (p *parser) callStatement() statement {
	caller := p.newMacro("caller")
	if p.peek().is("(") {
		p.parameters(caller)
	}
	call, ok := p.expression().(*callExpr)
	if !ok {
		p.failf("call must be followed by the call of a macro")
		return nil
	}
	p.macroBody(caller, "call")
	call.args.names, call.args.named = append(call.args.names, "caller"), append(call.args.named, caller)
	return &printStatement{call}
}

func (p *parser) newMacro(name string) *macroExpr {
	p.captures = true
	return &macroExpr{name: name, scope: &scope{parent: p.scope, layout: &layout{}}}
}

func (p *parser) parameters(definition *macroExpr) {
	p.expect("(")
	p.commaSeparated(")", func() {
		name := p.assignableName()
		if slices.Contains(definition.params, name) {
			p.failf("the parameter %q is repeated", name)
		}
		definition.scope.declare(name)
		var fallback expr
		if p.accept("=") {
			p.within(definition.scope, func() { fallback = p.expression() })
		} else if n := len(definition.defaults); n > 0 && definition.defaults[n-1] != nil {
			p.failf("the parameter %q needs a default, as the one before it has one", name)
		}
		definition.params, definition.defaults = append(definition.params, name), append(definition.defaults, fallback)
	})
}

func (p *parser) macroBody(definition *macroExpr, tag string) {
	first := len(p.references)
	p.within(definition.scope, func() { definition.body = p.closedBody(tag) })
	// A macro takes a caller or further arguments if its body mentions them.
	definition.caller = p.declareIfMentioned("caller", definition.scope, first)
	definition.varargs = p.declareIfMentioned("varargs", definition.scope, first)
	definition.kwargs = p.declareIfMentioned("kwargs", definition.scope, first)
}

// declareIfMentioned gives a special name a slot, if a reference from the first on uses it and
// the scope has no such name of its own.
func (p *parser) declareIfMentioned(name string, in *scope, first int) int {
	mentioned := slices.ContainsFunc(p.references[first:], func(r *nameExpr) bool { return r.name == name })
	if !mentioned || slices.Contains(in.names, name) {
		return unused
	}
	return in.declare(name)
}

func (p *parser) blockStatement() statement {
	parsed := &blockStatement{name: p.expectName(), layout: &layout{}}
	if p.accept("scoped") {
		parsed.sees = p.scope
		p.word("loop") // another version of the block may use it
	}
	parsed.required = p.accept("required")
	if p.blocks[parsed.name] != nil {
		p.failf("the block %q is defined twice", parsed.name)
	}
	if p.blocks == nil {
		p.blocks = map[string]*blockStatement{}
	}
	p.blocks[parsed.name], p.captures = parsed, true
	p.within(&scope{layout: parsed.layout}, func() { parsed.body = p.closedBody("block") })
	p.accept(parsed.name)
	return parsed
}

func (p *parser) loadingStatement(tag string) statement {
	// What the other template does with our containers is not known yet.
	p.mutates, p.captures = true, true
	source := loading{name: p.expression(), scope: p.scope}
	switch tag {
	case "extends":
		if p.scope != p.top {
			p.failf("extends must be at the top level of a template")
		}
		return &extendsStatement{source}
	case "include":
		source.optional = p.accept("ignore")
		if source.optional {
			p.expect("missing")
		}
		source.withContext = p.contextClause(true)
		return &includeStatement{source}
	case "import":
		p.expect("as")
		assigned := target{name: p.assignableName()}.declared(p.scope)
		source.withContext = p.contextClause(false)
		return &setStatement{assigned, &importExpr{source}}
	}
	p.expect("import")
	parsed := &fromStatement{}
	for more := true; more && !p.atContextClause(); more = p.accept(",") {
		parsed.imports = append(parsed.imports, p.importedName())
	}
	source.withContext = p.contextClause(false)
	parsed.importExpr = importExpr{source}
	return parsed
}

func (p *parser) importedName() importedName {
	name := p.assignableName()
	if strings.HasPrefix(name, "_") {
		p.failf("%q cannot be imported, as it starts with an underscore", name)
	}
	alias := name
	if p.accept("as") {
		alias = p.assignableName()
	}
	return importedName{name, p.scope.declare(alias)}
}

func (p *parser) atContextClause() bool {
	return p.peek().isAny("with", "without") && p.peekSecond().is("context")
}

func (p *parser) contextClause(fallback bool) bool {
	if !p.atContextClause() {
		return fallback
	}
	with := p.next().is("with")
	p.next()
	return with
}
