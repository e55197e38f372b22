package display

import (
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func resultWith(details record.Details, fields ...any) *record.Record {
	return &record.Record{Host: "a", Task: "t", Outcome: record.OutcomeOf(value.DictOf(fields...)), Details: details}
}

func TestPlaybookDisplay(t *testing.T) {
	var out strings.Builder
	d := &textFormat{out: &out, isQuiet: true}
	_ = d.heading(heading{kind: "PLAY", name: "site"})
	_ = d.heading(heading{kind: "TASK", name: "hidden, for want of results"})
	_ = d.heading(heading{kind: "TASK", name: "shown"})
	for _, r := range []*record.Record{
		resultWith(record.Details{Item: &record.Item{Value: 1}, Delegate: "b"}, "changed", true, "stdout", "unasked for"),
		resultWith(record.Details{Ignored: true}, "failed", true, "results", value.NewList(value.DictOf("ansible_loop_var", "item"))),
		resultWith(record.Details{Rescued: true}, "failed", true, "msg", "no such package", "results", value.NewList("x")),
		resultWith(record.Details{Item: &record.Item{Value: 7, Label: "seven"}, At: "a.yml:3", Hint: "try 8", Ignored: true}, "failed", true, "msg", "no"),
		{Host: "a", Module: "debug", Outcome: record.OutcomeOf(value.DictOf("msg", "hi", "n", 1, "ansible_loop_var", "n"))},
		{Host: "a", Module: "debug", Outcome: record.OutcomeOf(value.DictOf("item", "an include's"))},
		{Host: "a", Module: "include_tasks", Outcome: record.OutcomeOf(value.DictOf("include", "b.yml"))},
	} {
		_ = d.result(r, nil)
	}
	_ = d.recap([]event.Recap{{Host: "a", OK: 2, Rescued: 1}})
	const want = `
PLAY [site]

TASK [shown]
changed     a -> b (item=1)
    ...ignoring
failed      a: no such package
    ...rescuing
failed      a (item=seven): no
    at: a.yml:3
    hint: try 8
ok          a: hi
ok          a
    {
      "item": "an include's"
    }
ok          a: b.yml

PLAY RECAP
a : ok=2    changed=0    unreachable=0    failed=0    skipped=0    rescued=1    ignored=0
`
	if out.String() != want {
		t.Errorf("got%s\nwant%s", &out, want)
	}
}

func TestDiffForms(t *testing.T) {
	for want, change := range map[string]*value.Dict{
		"-    \"mode\": 1\n+    \"mode\": 2": value.DictOf("before", value.DictOf("mode", 1), "after", value.DictOf("mode", 2)),
		"+++ after: f\n@@ -0,0 +1,1 @@\n+x":  value.DictOf("before", nil, "after", "x\n", "after_header", "f"),
		"is binary":                          value.DictOf("dst_binary", 1),
		"as the module put it":               value.DictOf("prepared", "as the module put it"),
	} {
		if got := diffText(change); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}
