package jq

import (
	_ "embed"
	"reflect"
	"slices"

	"github.com/itchyny/gojq"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

//go:embed order.jq
var orderDefinitions string

// keepOrder rewrites a query so that whatever makes an object also notes its key order.
// Functions are shadowed by those of order.jq, and operators become calls to them.
func keepOrder(query *gojq.Query) {
	definitions, _ := gojq.Parse(orderDefinitions) // any test of a query would fail on a mistake in them
	rewrite(reflect.ValueOf(query))
	query.FuncDefs = append(definitions.FuncDefs, query.FuncDefs...)
}

// rewrite visits a syntax tree from its leaves up.
func rewrite(node reflect.Value) {
	switch {
	case node.Kind() == reflect.Slice:
		for i := range node.Len() {
			rewrite(node.Index(i))
		}
	case node.Kind() == reflect.Pointer && !node.IsNil():
		for _, field := range node.Elem().Fields() {
			rewrite(field)
		}
		switch node := node.Interface().(type) {
		case *gojq.Query:
			rewriteOperator(node)
		case *gojq.Term:
			rewriteObject(node)
			rewriteIterations(node)
		}
	}
}

func rewriteOperator(query *gojq.Query) {
	var replacement *gojq.Query
	switch query.Op {
	case gojq.OpAdd:
		replacement = call("_plus", query.Left, query.Right)
	case gojq.OpMul:
		replacement = call("_times", query.Left, query.Right)
	case gojq.OpUpdateAdd:
		replacement = call("_update_plus", query.Left, query.Right)
	case gojq.OpUpdateMul:
		replacement = call("_update_times", query.Left, query.Right)
	case gojq.OpAssign, gojq.OpModify, gojq.OpUpdateSub, gojq.OpUpdateDiv, gojq.OpUpdateMod, gojq.OpUpdateAlt:
		replacement = call("_edit", &gojq.Query{Left: query.Left, Op: query.Op, Right: query.Right})
	default:
		return
	}
	*query = gojq.Query{Meta: query.Meta, Imports: query.Imports, FuncDefs: query.FuncDefs, Term: replacement.Term}
}

// rewriteObject turns {a: x, b: y} into {a: x} joined with {b: y}.
func rewriteObject(term *gojq.Term) {
	if term.Object == nil || len(term.Object.KeyVals) < 2 {
		return
	}
	var joined *gojq.Query
	for _, member := range term.Object.KeyVals {
		single := &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeObject, Object: &gojq.Object{KeyVals: []*gojq.ObjectKeyVal{member}}}}
		if joined == nil {
			joined = single
		} else {
			joined = call("_join", joined, single)
		}
	}
	*term = gojq.Term{Type: gojq.TermTypeQuery, Query: joined, SuffixList: term.SuffixList}
}

// rewriteIterations turns x[] into (x | _each), and x[]? into (x | _each?). Later suffixes apply to that.
func rewriteIterations(term *gojq.Term) {
	i := slices.IndexFunc(term.SuffixList, func(suffix *gojq.Suffix) bool { return suffix.Iter })
	if i < 0 {
		return
	}
	source, each, rest := *term, call("_each"), term.SuffixList[i+1:]
	source.SuffixList = term.SuffixList[:i]
	if len(rest) > 0 && rest[0].Optional {
		each.Term.SuffixList, rest = rest[:1], rest[1:]
	}
	*term = gojq.Term{Type: gojq.TermTypeQuery, Query: &gojq.Query{Left: &gojq.Query{Term: &source}, Op: gojq.OpPipe, Right: each}, SuffixList: rest}
	rewriteIterations(term)
}

func call(name string, arguments ...*gojq.Query) *gojq.Query {
	return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: arguments}}}
}

// orderFunctions returns the functions that order.jq is built on.
func (q *Query) orderFunctions() []gojq.CompilerOption {
	return []gojq.CompilerOption{
		gojq.WithFunction("_inherit", 1, 1, func(v any, arguments []any) any {
			sources, _ := arguments[0].([]any)
			q.objects.inherit(v, sources)
			return v
		}),
		gojq.WithFunction("_keys", 0, 0, func(v any, _ []any) any {
			object, _ := v.(map[string]any)
			return q.objects.convert(value.ListOf(q.objects.keys(object)))
		}),
		gojq.WithFunction("_json", 0, 0, func(v any, _ []any) any { return string(q.objects.appendJSON(nil, v)) }),
		gojq.WithFunction("_parse", 0, 0, func(v any, _ []any) any {
			text, _ := v.(string)
			parsed, _ := value.ParseJSON(text) // gojq's fromjson reports what is wrong with it
			return q.objects.convert(parsed)
		}),
	}
}
