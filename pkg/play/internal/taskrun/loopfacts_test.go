package taskrun

import (
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func TestALongLoopKeepsOnlyWhatCanStillBeRead(t *testing.T) {
	const loop, grow = `, loop: "{{ range(550) | list }}"`, `set_fact: {l: "{{ l | default([]) + [item] }}"}`
	for _, c := range []struct {
		keywords, expression, want string
		kept                       int
	}{
		{grow, "l | length", "550", wholeItems + 1},
		{grow + ", when: item != 549", "l | length", "549", wholeItems + 1},
		{grow + ", register: r", "r.results[520].ansible_facts.l | length", "521", 550},
		{`set_fact: {"v{{ item }}": "{{ item }}"}`, "v520", "520", 550},
	} {
		r := run(t, c.keywords+loop)
		r.Apply(r.runner.World, []string{"a"})
		kept := strings.Count(value.Repr(r.Result.Result), "ansible_facts")
		if got := r.eval(t, "a", c.expression); got != c.want || kept != c.kept {
			t.Errorf("%s: %s is %s, and %d items keep their facts", c.keywords, c.expression, got, kept)
		}
	}
}

func TestALoopThatMustKeepTooMuchFails(t *testing.T) {
	item := &Result{updates: []update{{assigned: value.DictOf("l", value.NewList(make([]any, maxKeptEntries/10)...))}}}
	item.Outcome = record.OutcomeOf(&value.Dict{})
	kept := loopFacts{registered: true}
	for i := range 11 {
		if err := kept.add(item); (err != nil) != (i == 10) {
			t.Errorf("item %d: %v", i, err)
		}
	}
}
