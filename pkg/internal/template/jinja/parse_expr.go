package jinja

import "slices"

func (p *parser) expression() expr {
	defer p.restore(p.nesting)
	if !p.deepen() {
		return nil
	}
	// Whether this is a branch is known only at its `if`.
	first := len(p.uses)
	result := p.or()
	for p.accept("if") && p.deepen() {
		choice := &conditional{then: result, condition: p.or()}
		if p.accept("else") {
			choice.otherwise = p.expression()
		}
		result = choice
		for i := first; i < len(p.uses); i++ {
			p.uses[i].InBranch = true
		}
	}
	return result
}

func (p *parser) or() expr { return p.logical(p.and, "or") }

func (p *parser) and() expr { return p.logical(p.not, "and") }

func (p *parser) logical(operand func() expr, op string) expr {
	defer p.restore(p.nesting)
	left := operand()
	for p.accept(op) && p.deepen() {
		left = &logical{left, operand(), op == "or"}
	}
	return left
}

func (p *parser) not() expr {
	defer p.restore(p.nesting)
	if p.accept("not") && p.deepen() {
		return &negation{p.not()}
	}
	return p.comparison()
}

func (p *parser) comparison() expr {
	first := p.sum()
	var links []comparisonLink
	for {
		op := p.peek().text
		switch {
		case p.peek().isAny("==", "!=", "<", "<=", ">", ">=", "in"):
		case p.peek().is("not") && p.peekSecond().is("in"):
			p.next()
			op = "not in"
		case links == nil:
			return first
		default:
			return &comparison{first, links}
		}
		p.next()
		links = append(links, comparisonLink{op, p.sum()})
	}
}

func (p *parser) sum() expr { return p.leftward(p.joined, "+", "-") }

func (p *parser) joined() expr {
	first := p.term()
	if !p.peek().is("~") {
		return first
	}
	parts := concatenation{first}
	for p.accept("~") {
		parts = append(parts, p.term())
	}
	return parts
}

func (p *parser) term() expr { return p.leftward(p.power, "*", "/", "//", "%") }

func (p *parser) power() expr { return p.leftward(p.filtered, "**") }

func (p *parser) leftward(operand func() expr, ops ...string) expr {
	defer p.restore(p.nesting)
	left := operand()
	for p.peek().isAny(ops...) && p.deepen() {
		left = &arithmetic{p.next().text, left, operand()}
	}
	return left
}

// filtered parses an operand with its filters and tests, which bind tighter than any operator.
func (p *parser) filtered() expr {
	defer p.restore(p.nesting)
	result := p.signed()
	for p.peek().isAny("|", "is", "(") && p.deepen() {
		switch {
		case p.accept("|"):
			result = p.filter(result)
		case p.accept("is"):
			result = p.test(result)
		default:
			result = p.call(result)
		}
	}
	return result
}

func (p *parser) signed() expr {
	defer p.restore(p.nesting)
	if p.peek().isAny("-", "+") && p.deepen() {
		return &sign{p.next().text == "-", p.signed()}
	}
	return p.postfixed()
}

func (p *parser) postfixed() expr {
	defer p.restore(p.nesting)
	first := p.at
	result := p.primary()
	for p.peek().isAny(".", "[", "(") && p.deepen() {
		switch {
		case p.accept("."):
			result = p.dotted(result, first)
		case p.accept("["):
			result = p.subscript(result, first)
		default:
			result = p.call(result)
		}
	}
	return result
}

func (p *parser) dotted(owner expr, first int) expr {
	if index, ok := p.peek().value.(int); ok {
		p.next()
		return &itemExpr{owner, &constant{index}, p.textFrom(first)}
	}
	name := p.expectName()
	p.mutates = p.mutates || isMutator(name)
	return &attrExpr{owner, name, p.textFrom(first)}
}

func (p *parser) subscript(owner expr, first int) expr {
	var keys []expr
	if !p.peek().isAny(":", "]") {
		keys = append(keys, p.expression())
	}
	if p.accept(":") {
		return p.sliceAfter(owner, keys)
	}
	for p.accept(",") {
		keys = append(keys, p.expression())
	}
	p.expect("]")
	if len(keys) == 1 {
		return &itemExpr{owner, keys[0], p.textFrom(first)}
	}
	return &itemExpr{owner, tupleExpr(keys), p.textFrom(first)}
}

func (p *parser) sliceAfter(owner expr, start []expr) expr {
	result := &sliceExpr{owner: owner}
	copy(result.bounds[:], start)
	if !p.peek().isAny(":", "]") {
		result.bounds[1] = p.expression()
	}
	if p.accept(":") && !p.peek().is("]") {
		result.bounds[2] = p.expression()
	}
	p.expect("]")
	return result
}

func (p *parser) primary() expr {
	switch current := p.peek(); {
	case current.kind == tokenName:
		return p.word(p.next().text)
	case current.kind == tokenString:
		return p.stringLiteral()
	case current.kind == tokenNumber:
		return &constant{p.next().value}
	case p.accept("("):
		if p.accept(")") {
			return tupleExpr{}
		}
		inner := p.tuple(p.expression)
		p.expect(")")
		return inner
	case p.accept("["):
		var items listExpr
		p.commaSeparated("]", func() { items = append(items, p.expression()) })
		return items
	case p.accept("{"):
		return p.dict()
	}
	p.unexpected("an expression")
	return nil
}

func (p *parser) word(name string) expr {
	switch name {
	case "true", "True":
		return &constant{true}
	case "false", "False":
		return &constant{false}
	case "none", "None":
		return &constant{nil}
	}
	p.captures = p.captures || name == "loop" || name == "self"
	reference := &nameExpr{name: name, scope: p.scope}
	p.references = append(p.references, reference)
	return reference
}

func (p *parser) dict() expr {
	var pairs dictExpr
	p.commaSeparated("}", func() {
		key := p.expression()
		p.expect(":")
		pairs = append(pairs, [2]expr{key, p.expression()})
	})
	return pairs
}

// tuple parses one item, or several with commas and no brackets.
func (p *parser) tuple(item func() expr) expr {
	first := item()
	if !p.peek().is(",") {
		return first
	}
	items := tupleExpr{first}
	for p.accept(",") && p.peek().kind != tokenEnd && !p.peek().is(")") {
		items = append(items, item())
	}
	return items
}

func (p *parser) call(callee expr) *callExpr {
	line := p.peek().line
	call := &callExpr{callee, p.argumentList()}
	if name, ok := lookupNamed(call); ok {
		p.uses = append(p.uses, Use{LookupPlugin, name, line, p.optional, nil})
	}
	return call
}

func (p *parser) argumentList() (args argumentList) {
	p.expect("(")
	p.commaSeparated(")", func() {
		inOrder := args.moreNamed == nil
		switch {
		case p.accept("**"):
			args.moreNamed = p.expression()
		case p.accept("*"):
			inOrder = inOrder && args.more == nil
			args.more = p.expression()
		case p.peek().kind == tokenName && p.peekSecond().is("="):
			name := p.next().text
			p.next()
			inOrder = inOrder && !slices.Contains(args.names, name)
			args.names, args.named = append(args.names, name), append(args.named, p.expression())
		default:
			inOrder = inOrder && args.more == nil && args.names == nil
			args.positional = append(args.positional, p.expression())
		}
		if !inOrder {
			p.failf("the arguments of a call are out of order, or one is repeated")
		}
	})
	return args
}

func (p *parser) filter(input expr) expr {
	line, applied := p.peek().line, p.plugin(FilterPlugin, input)
	if p.peek().is("(") {
		applied.args = p.argumentList()
	}
	if kind, name, ok := pluginNamed(applied); ok {
		p.uses = append(p.uses, Use{kind, name, line, true, nil})
		named, err := p.engine.builtIn(kind, name)
		p.mutates = p.mutates || err == nil && named.SeesIdentity
	}
	return applied
}

func (p *parser) test(input expr) expr {
	negated := p.accept("not")
	applied := p.plugin(TestPlugin, input)
	switch next := p.peek(); {
	case next.is("("):
		applied.args = p.argumentList()
	case next.is("is"):
		p.failf("a test cannot follow another without brackets")
	case next.isAny("else", "or", "and"):
	case next.kind == tokenName, next.kind == tokenString, next.kind == tokenNumber, next.isAny("[", "{"):
		applied.args.positional = []expr{p.postfixed()}
	}
	if negated {
		return &negation{applied}
	}
	return applied
}

func (p *parser) plugin(kind PluginKind, input expr) *pluginExpr {
	line, name := p.peek().line, p.expectName()
	for p.accept(".") {
		name += "." + p.expectName()
	}
	applied := &pluginExpr{kind: kind, name: name, input: input}
	applied.function, applied.err = p.engine.Find(kind, name)
	p.uses = append(p.uses, Use{kind, name, line, p.optional, applied.err})
	p.mutates = p.mutates || applied.err == nil && applied.function.SeesIdentity
	return applied
}
