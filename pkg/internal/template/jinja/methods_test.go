package jinja

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Byte-level fuzzing seldom spells a method's name, so this calls them all, and every operator, with
// awkward arguments. Each call must give a result that JSON can carry, or an error.
func TestAwkwardArguments(t *testing.T) {
	awkward := strings.Fields(`0 1 -1 3 9223372036854775807 -9223372036854775807-1 10**30 1e308 -0.0 1e308*10 1e308*10*0 true none
		'' 'a' 'é\t' '%' '%*.*f' '%(a' '{' '{0[' '{:{}}' '{!' '{:=+#09,.0}' '%Y%' [] [[]] [(1,2)] () (1,'a') {} {'a':nope} {97:[]}
		nope omit range(0) range(10**18) (1)if(0) day moment moment-moment 'é'.encode() namespace() 'a'.upper`)
	engine := NewEngine(Options{})
	tables := &engine.methods
	receivers := map[string]methods{
		"'é a\\tb{}'": tables.text, "''": tables.text, "'é'.encode()": tables.bytes, "[3,'a',1]": tables.list, "[]": tables.list,
		"(1,2)": tables.tuple, "{'a':1}": tables.dict, "{}": tables.dict, "-5": tables.integer, "1e308*10": tables.float,
		"day": tables.date, "moment": tables.dateTime, "cycler(1)": tables.cycler,
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() string { return "(" + awkward[random.IntN(len(awkward))] + ")" }
	var sources []string
	for _, receiver := range slices.Sorted(maps.Keys(receivers)) {
		for _, name := range slices.Sorted(maps.Keys(receivers[receiver])) {
			for i := range 40 {
				args := []string{pick(), pick(), pick()}[:1+i%3]
				sources = append(sources, fmt.Sprintf("(%s).%s(%s)", receiver, name, strings.Join(args, ",")))
			}
		}
	}
	for _, shape := range strings.Fields(`A+B A-B A*B A/B A//B A%B A%(B,C,A) A**B A~B A<B A==B (A)in(B) A[B] A[B:C] A[::B] A.format(B,C) range(A,B,C)[-1] dict(A)`) {
		for range 400 {
			sources = append(sources, strings.NewReplacer("A", pick(), "B", pick(), "C", pick()).Replace(shape))
		}
	}
	now := time.Date(2021, 3, 4, 0, 0, 0, 0, time.UTC)
	scope := DictScope(value.DictOf("day", value.Date{Time: now}, "moment", value.DateTime{Time: now, Zoned: true}))
	for _, source := range sources {
		result, err := engine.NewSession(SessionOptions{}).Bind(scope).Render(&value.Template{Source: "{{ " + source + " }}"})
		if err == nil {
			_, err = value.AppendJSON(nil, result.Value)
		} else if KindOf(err) != KindSyntax {
			continue
		}
		if err != nil {
			t.Errorf("%s: %v", source, err)
		}
	}
}
