package jq

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/itchyny/gojq"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func run(t *testing.T, expression, input string) (string, error) {
	t.Helper()
	q, err := Compile("--jq", expression, nil)
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	v, err := value.ParseJSON(input)
	if err != nil {
		t.Fatal(err)
	}
	results, err := q.Run(v, true, false)
	return string(bytes.Join(results, []byte(" "))), err
}

const sample = `{"z":{"y":1.0,"b":2,"m":3},"l":[{"q":1,"p":2,"o":3},{"p":4,"o":5,"q":6}],"a":{"b":7,"m":8,"y":9}}`

func TestOrderAndSpellingSurvive(t *testing.T) {
	for expression, want := range map[string]string{
		`select(.a)`:                               sample,
		`walk(.)`:                                  sample,
		`tojson | fromjson`:                        sample,
		`(.. | numbers) |= .`:                      sample,
		`to_entries | from_entries`:                sample,
		`@base64 | @base64d`:                       sample,
		`@uri | @urid`:                             sample,
		`.z | @html "\(del(.m))"`:                  `{&quot;y&quot;:1.0,&quot;b&quot;:2}`,
		`.l | reverse | INDEX(.q) | keys_unsorted`: `["6","1"]`,
		`fromstream(tostream)`:                     sample,
		`.z | [.[]], map(.), [..][1:]`:             `[1.0,2,3] [1.0,2,3] [1.0,2,3]`,
		`[.l[][]?], [.z[][]?]`:                     `[1,2,3,4,5,6] []`,
		`.z | [paths], [paths(. != 2)]`:            `[["y"],["b"],["m"]] [["y"],["m"]]`,
		`{b: "x", a: "y"} | add`:                   `xy`,
		`del(.l, .z.b)`:                            `{"z":{"y":1.0,"m":3},"a":{"b":7,"m":8,"y":9}}`,
		`del(.l[0], .l[1].o) | .l`:                 `[{"p":4,"q":6}]`,
		`.z.c = 0 | .z.a = 0 | .z`:                 `{"y":1.0,"b":2,"m":3,"c":0,"a":0}`,
		`.z = .a | .z`:                             `{"b":7,"m":8,"y":9}`,
		`.l[].p += 1 | .l`:                         `[{"q":1,"p":3,"o":3},{"p":5,"o":5,"q":6}]`,
		`.l |= (reverse | map(del(.o))) | .l`:      `[{"p":4,"q":6},{"q":1,"p":2}]`,
		`.l[] |= (select(.p > 2).o = 0) | .l`:      `[{"q":1,"p":2,"o":3},{"p":4,"o":0,"q":6}]`,
		`.z += {x: 0, b: 0, a: 0} | .z`:            `{"y":1.0,"b":0,"m":3,"x":0,"a":0}`,
		`. * {z: {x: 0, a: 0}} | .z`:               `{"y":1.0,"b":2,"m":3,"x":0,"a":0}`,
		`.z.n //= 0 | .z.b -= 1 | .z`:              `{"y":1.0,"b":1,"m":3,"n":0}`,
		`.z | with_entries(.key += "2")`:           `{"y2":1.0,"b2":2,"m2":3}`,
		`.z | map_values(. * 2)`:                   `{"y":2,"b":4,"m":6}`,
		`.z | setpath(["b"]; 0), keys_unsorted`:    `{"y":1.0,"b":0,"m":3} ["y","b","m"]`,
		`pick(.z.y, .z.m)`:                         `{"z":{"y":1.0,"m":3}}`,
		`{w: (.z | del(.m)), ("c"): [.l[0]]}`:      `{"w":{"y":1.0,"b":2},"c":[{"q":1,"p":2,"o":3}]}`,
		`.l | add`:                                 `{"q":6,"p":4,"o":5}`,
		`"\(.z)", (.z | @json)`:                    `{"y":1.0,"b":2,"m":3} {"y":1.0,"b":2,"m":3}`,
		`reduce ("b", "a") as $k ({}; .[$k]=1)`:    `{"b":1,"a":1}`,
		`def add: 1; add`:                          `1`,
	} {
		if got, err := run(t, expression, sample); got != want || err != nil {
			t.Errorf("%s\n got %s, %v\nwant %s", expression, got, err, want)
		}
	}
	const odd = `[1e+100,-0.0,123456789012345678901234567890,Infinity,-Infinity,NaN,"\udc80"]`
	if got, _ := run(t, `map(.)`, odd); got != odd {
		t.Errorf("got %s, want %s", got, odd)
	}
}

// Apart from order, a rewritten expression must give what gojq gives, and fail where it fails.
func TestRewritingChangesNoResult(t *testing.T) {
	paths := strings.Fields(`. .z .l .a.b .l[0] .l[-1].p .l[:1][0] .[]? (.z,.a) empty`)
	leaves := append(strings.Fields(`(1,2) null add keys (to_entries|sort) (tojson|fromjson) {z,a} ([paths]|sort) fromstream(tostream)`), paths...)
	// In a form, P stands for a path and E for any expression.
	forms := strings.Fields(`(E|E) (E+E) (E*E) (P=E) (P|=E) (P+=E) (P*=E) (P//=E) {a:E,b:E} {b:E,b:E}.b
		del(P,P,P) pick(P,P) setpath(path(P);E) add(E,E) map_values(E) with_entries(.value|=E) walk(values)`)
	holes := regexp.MustCompile("[PE]")
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	var generate func(depth int) string
	generate = func(depth int) string {
		if depth == 0 || random.IntN(4) == 0 {
			return pick(leaves)
		}
		return holes.ReplaceAllStringFunc(pick(forms), func(hole string) string {
			if hole == "P" {
				return " " + pick(paths) + " "
			}
			return " " + generate(depth-1) + " "
		})
	}
	const sorted = `{"a":{"b":7,"m":8},"l":[{"o":3,"p":2},{"o":5,"p":4}],"z":{"b":2,"y":1}}`
	for range 1000 {
		expression := "try [" + generate(2) + `] catch "failed"`
		var input, got any
		_ = json.Unmarshal([]byte(sorted), &input)
		parsed, err := gojq.Parse(expression)
		if err != nil {
			t.Fatalf("%s: %v", expression, err)
		}
		want, _ := parsed.Run(input).Next()
		text, _ := gojq.Marshal(want)
		_ = json.Unmarshal(text, &want)
		ours, _ := run(t, expression+" | tojson", sorted)
		if _ = json.Unmarshal([]byte(ours), &got); !reflect.DeepEqual(got, want) {
			t.Errorf("%s\n got %s\nwant %s", expression, ours, text)
		}
	}
}

func TestErrorsQuoteNoInput(t *testing.T) {
	for expression, want := range map[string]string{
		`.token.id`:                         "expected an object but got: string",
		`.token | ascii_downcase | .[]`:     "cannot iterate over: string",
		`.token + .pin`:                     "cannot add: string and number",
		`. - 1`:                             "cannot subtract: object and number",
		`.token | tonumber`:                 "tonumber cannot be applied to (values",
		`.token | fromjson`:                 "fromjson cannot be applied to (values",
		`.token as $t | "" | test($t+"(")`:  "invalid regular expression",
		`.token as $t | 1 | startswith($t)`: "startswith(...) cannot be applied to: number",
		`format(.token)`:                    "format not defined",
		`.pin as $n | [] | .[-$n] = 1`:      "cannot be applied to",
		`error("bad \(.token) here")`:       "error: bad ******** here",
		`try .token.id catch error`:         "********",
		`error`:                             "error: ********",
		`.token | halt_error`:               "error: ********",
	} {
		_, err := run(t, expression, `{"token":"S3CRET \"x\" S3CRET","pin":4711}`)
		text := strings.ToUpper(fmt.Sprint(err))
		if !strings.Contains(text, strings.ToUpper(want)) || strings.Contains(text, "S3") || strings.Contains(text, "4711") {
			t.Errorf("%s: got %v, want %q in it, and no value", expression, err, want)
		}
	}
}
