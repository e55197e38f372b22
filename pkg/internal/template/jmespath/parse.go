package jmespath

import "fmt"

const (
	maxTokens = 10_000 // which also bounds the nesting
	// A projection takes in the operators after it that bind at least this tightly.
	projectionPower = 10
)

var bindingPower = map[string]int{
	"|": 1, "||": 2, "&&": 3, "==": 5, "!=": 5, "<": 5, "<=": 5, ">": 5, ">=": 5,
	"[]": 9, "*": 20, "[?": 21, ".": 40, "!": 45, "{": 50, "[": 55, "(": 60,
}

// parser is a Pratt parser that builds each expression as a function. The first error sticks.
type parser struct {
	tokens []token // ends in endToken, which is never taken
	err    error
}

func parse(source string) (expression, error) {
	tokens, err := lex(source)
	if err != nil {
		return nil, err
	}
	if len(tokens) > maxTokens {
		return nil, fmt.Errorf("the query has more than the limit of %d tokens", maxTokens)
	}
	p := parser{tokens: tokens}
	query := p.expression(0)
	p.expect(endToken)
	return query, p.err
}

func (p *parser) peek(ahead int) string {
	return p.tokens[min(ahead, len(p.tokens)-1)].kind
}

func (p *parser) next() token {
	t := p.tokens[0]
	if t.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) accept(kind string) bool {
	found := p.peek(0) == kind
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(kind string) {
	if !p.accept(kind) {
		p.unexpected(p.tokens[0])
	}
}

func (p *parser) unexpected(t token) expression {
	if p.err == nil {
		p.err = fmt.Errorf("invalid query at character %d: %s does not belong there", t.at+1, t.kind)
	}
	p.tokens = p.tokens[len(p.tokens)-1:]
	return current
}

func (p *parser) expression(power int) expression {
	left := p.prefix(p.next())
	for power < bindingPower[p.peek(0)] {
		left = p.infix(p.next(), left)
	}
	return left
}

func (p *parser) prefix(t token) expression {
	switch t.kind {
	case literalToken:
		return constant(t.value)
	case nameToken, quotedToken:
		if t.kind == nameToken && p.accept("(") {
			return call(t.value.(string), p.list(")"))
		}
		return field(t.value.(string))
	case "@":
		return current
	case "*":
		return project(dictValues, p.projected(bindingPower["*"]))
	case "[]", "[?":
		return p.infix(t, current)
	case "[":
		if kind := p.peek(0); kind == numberToken || kind == ":" || kind == "*" && p.peek(1) == "]" {
			return p.infix(t, current)
		}
		return p.selectList()
	case "{":
		return p.selectDict()
	case "(":
		inner := p.expression(0)
		p.expect(")")
		return inner
	case "!":
		return negate(p.expression(bindingPower["!"]))
	case "&":
		return constant(p.expression(0))
	}
	return p.unexpected(t)
}

func (p *parser) infix(t token, left expression) expression {
	power := bindingPower[t.kind]
	switch t.kind {
	case ".":
		if p.accept("*") {
			return pipe(left, project(dictValues, p.projected(power)))
		}
		return pipe(left, p.afterDot(power))
	case "|":
		return pipe(left, p.expression(power))
	case "||", "&&":
		return shortCircuit(left, p.expression(power), t.kind == "||")
	case "==", "!=", "<", "<=", ">", ">=":
		return comparison(t.kind, left, p.expression(power))
	case "[]":
		return pipe(pipe(left, flatten), project(listItems, p.projected(power)))
	case "[?":
		condition := p.expression(0)
		p.expect("]")
		return pipe(left, project(listItems, when(condition, p.projected(power))))
	case "[":
		return pipe(left, p.subscript())
	}
	return p.unexpected(t)
}

// subscript reads an index, a slice or a star, and the closing bracket.
func (p *parser) subscript() expression {
	if p.accept("*") {
		p.expect("]")
		return project(listItems, p.projected(bindingPower["*"]))
	}
	var bounds [3]any
	colons := 0
	for {
		if p.peek(0) == numberToken {
			bounds[colons] = p.next().value
		}
		if colons == len(bounds)-1 || !p.accept(":") {
			break
		}
		colons++
	}
	if colons == 0 && bounds[0] == nil {
		return p.unexpected(p.tokens[0])
	}
	p.expect("]")
	if colons == 0 {
		return index(bounds[0].(int))
	}
	return pipe(slice(bounds), project(listItems, p.projected(bindingPower["*"])))
}

// projected reads what a projection applies to each element.
func (p *parser) projected(power int) expression {
	switch kind := p.peek(0); {
	case bindingPower[kind] < projectionPower:
		return current
	case kind == "[" || kind == "[?":
		return p.expression(power)
	}
	p.expect(".")
	return p.afterDot(power)
}

func (p *parser) afterDot(power int) expression {
	switch kind := p.peek(0); {
	case kind == nameToken || kind == quotedToken || kind == "*":
		return p.expression(power)
	case p.accept("["):
		return p.selectList()
	case p.accept("{"):
		return p.selectDict()
	}
	return p.unexpected(p.tokens[0])
}

func (p *parser) list(closer string) (items []expression) {
	for p.err == nil && !p.accept(closer) {
		if len(items) > 0 {
			p.expect(",")
		}
		items = append(items, p.expression(0))
	}
	return items
}

func (p *parser) selectList() expression {
	if p.peek(0) == "]" {
		return p.unexpected(p.tokens[0])
	}
	return selectList(p.list("]"))
}

func (p *parser) selectDict() expression {
	var names []string
	var values []expression
	for more := true; more; more = p.accept(",") {
		key := p.next()
		if key.kind != nameToken && key.kind != quotedToken {
			return p.unexpected(key)
		}
		p.expect(":")
		names, values = append(names, key.value.(string)), append(values, p.expression(0))
	}
	p.expect("}")
	return selectDict(names, values)
}
