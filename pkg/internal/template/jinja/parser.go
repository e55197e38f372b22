package jinja

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// program is a compiled template. Only its shared results ever change.
type program struct {
	source string
	syntax Syntax
	err    error // why it did not compile
	line   int   // of err

	body   body
	layout *layout
	top    *scope
	blocks map[string]*blockStatement
	weight int // what running it counts for against maxDepth

	mutates  bool     // it may change a container in place
	captures bool     // a value that it makes, such as a macro, may refer to its frame
	literals []string // its string literals that hold Jinja, which lookups render
	newlines int      // at the end of the source
	ending   string   // the newline that stands in for each of those that rendering lost

	shared sharedResults
}

// parser builds a program in one pass. Its first error sticks, and moves it to the end of the
// tokens, so that parsing winds down without a check at every step.
type parser struct {
	*program
	engine  *Engine
	dialect dialect
	text    string // what the tokens' offsets refer to
	tokens  []token
	at      int

	scope      *scope
	references []*nameExpr
	nesting    int
	// optional is set in a branch, where an unknown filter or test matters only if it is reached.
	optional bool
	uses     []Use
}

func parse(engine *Engine, key programKey) *parser {
	compiled := &program{source: key.source, syntax: key.syntax, ending: key.syntax.NewlineSequence, layout: &layout{}, weight: 1}
	compiled.top = &scope{layout: compiled.layout}
	p := &parser{program: compiled, engine: engine, dialect: key.dialect, scope: compiled.top}
	if err := p.tokenize(); err != nil {
		compiled.err = errorf(KindSyntax, "bad template: %w", err)
		return p
	}
	if p.dialect == inExpression || p.dialect == inCondition {
		p.body = body{{1, &printStatement{p.expression()}}}
		p.expectEnd()
	} else {
		p.newlines = trailingNewlines(key.source)
		p.body = p.statements("")
	}
	for _, use := range p.uses {
		if p.err == nil && use.unknown != nil && !use.InBranch {
			p.err, p.line = use.unknown, use.Line
		}
	}
	for _, reference := range p.references {
		reference.slots = reference.scope.resolve(reference.name)
	}
	return p
}

func trailingNewlines(text string) int {
	return len(text) - len(strings.TrimRight(text, "\n"))
}

func (p *parser) tokenize() (err error) {
	text, firstLine := p.source, 1
	p.line = 1
	if p.dialect <= inFile && strings.HasPrefix(text, headerMark) {
		if text, err = p.syntax.applyHeader(text); err != nil {
			return err
		}
		firstLine++
	}
	if err := p.syntax.check(); err != nil {
		return err
	}
	lexer := newLexer(text, p.syntax, p.dialect, firstLine)
	err = lexer.run()
	p.text, p.tokens, p.line = lexer.source, lexer.tokens, lexer.line
	return err
}

func (p *parser) peek() *token { return &p.tokens[p.at] }

func (p *parser) peekSecond() *token { return &p.tokens[min(p.at+1, len(p.tokens)-1)] }

func (p *parser) next() *token {
	current := p.peek()
	p.at = min(p.at+1, len(p.tokens)-1)
	return current
}

// is reports whether a token is an operator or a word.
func (t *token) is(text string) bool {
	return t.text == text && (t.kind == tokenOperator || t.kind == tokenName)
}

func (t *token) isAny(texts ...string) bool {
	return slices.ContainsFunc(texts, t.is)
}

func (p *parser) accept(text string) bool {
	found := p.peek().is(text)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(text)
	}
}

func (p *parser) expectName() string {
	if p.peek().kind != tokenName {
		p.unexpected("a name")
	}
	return p.next().text
}

func (p *parser) expectEnd() {
	if p.peek().kind != tokenEnd {
		p.unexpected("the end of the tag")
	}
	p.next()
}

// commaSeparated calls item for each item up to a closing bracket, which it consumes.
func (p *parser) commaSeparated(closing string, item func()) {
	for p.err == nil && !p.accept(closing) {
		item()
		if !p.peek().is(closing) && !p.accept(",") {
			p.unexpected("a comma or " + closing)
		}
	}
}

func (p *parser) unexpected(wanted string) {
	found := "the end of the tag"
	switch current := p.peek(); current.kind {
	case tokenString:
		found = "a string"
	case tokenName, tokenNumber, tokenOperator:
		found = fmt.Sprintf("%q", current.text)
	}
	p.failf("expected %s, but found %s", wanted, found)
}

func (p *parser) failf(format string, args ...any) {
	p.fail(errorf(KindSyntax, "bad template: "+format, args...))
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err, p.line = err, p.peek().line
	}
	p.at = len(p.tokens) - 1
}

// deepen notes one more level in the tree. Deferring restore(p.nesting) undoes it.
func (p *parser) deepen() bool {
	const levelsPerWeight = 8
	p.nesting++
	p.weight = max(p.weight, p.nesting/levelsPerWeight)
	if p.nesting > maxNesting {
		p.failf("it is nested more than %d deep", maxNesting)
	}
	return p.err == nil
}

func (p *parser) restore(nesting int) { p.nesting = nesting }

// textFrom returns the source from a token up to the last one consumed.
func (p *parser) textFrom(first int) string {
	if p.at <= first {
		return ""
	}
	last := &p.tokens[p.at-1]
	return p.text[p.tokens[first].offset:min(last.offset+len(last.text), len(p.text))]
}

func (p *parser) stringLiteral() expr {
	var text string
	for p.peek().kind == tokenString {
		part, _ := p.next().value.(string)
		text += part
	}
	p.mutates = p.mutates || isMutator(text)
	if value.HoldsJinja(text) && !p.engine.options.NoEmbeddedTemplates {
		if p.dialect == inCondition {
			return &embeddedTemplate{text}
		}
		p.literals = append(p.literals, text)
	}
	return &constant{text}
}
