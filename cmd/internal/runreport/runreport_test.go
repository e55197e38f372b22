package runreport

import (
	"bytes"
	"encoding/xml"
	"errors"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// reportOf returns the report of a run in which text is all that can be said: each name, the output and the diff.
func reportOf(t *testing.T, form, text string) (report []byte) {
	t.Helper()
	sink, err := New(Options{Form: form, Write: func(written []byte) error { report = written; return nil }})
	if err != nil {
		t.Fatal(err)
	}
	r := &record.Record{
		Host: "h" + text, Play: text, Task: text, Details: record.Details{At: text, Hint: text},
		Outcome: record.OutcomeOf(value.DictOf("failed", true, "stdout", text, "diff", value.DictOf("before", "", "after", text))),
	}
	ending := event.Event{Kind: event.RunEnded, Recaps: []event.Recap{{Host: r.Host, Status: record.Failed}}, Unfinished: []string{"u" + text}}
	ending.Err = errors.New("e" + text)
	if err := errors.Join(sink(event.Event{Kind: event.Result, Record: r}), sink(ending)); err != nil {
		t.Fatal(err)
	}
	return report
}

func FuzzAHostsTextStaysText(f *testing.F) {
	for _, seed := range []string{
		"plain", `"><script>]]>&amp;'`, "\x00\x1b[2J\x0b\r\n\x7f\u0085", "\xff\xed\xa0\x80\ufffe\uffff", "{{ x }}{% y %}", "\n",
		"a" + strings.Repeat("é", maxText),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var parsed struct {
			Failures []string `xml:"testsuite>testcase>failure"`
			Errors   []string `xml:"testsuite>testcase>error"`
		}
		if err := xml.Unmarshal(reportOf(t, "junit", text), &parsed); err != nil || len(parsed.Failures) != 1 || len(parsed.Errors) != 2 {
			t.Errorf("JUnit has %d failures and %d errors: %v", len(parsed.Failures), len(parsed.Errors), err)
		}
		if page := reportOf(t, "html", "<script>"+text); bytes.Contains(page, []byte("<script")) {
			t.Errorf("the page has a script:\n%s", page)
		}
		if table := reportOf(t, "timing", text); bytes.ContainsAny(table, "\x00\x1b") {
			t.Errorf("the table has a control character: %q", table)
		}
	})
}

func TestALongTextKeepsItsStartAndEnd(t *testing.T) {
	got := clip("first" + strings.Repeat("x", maxText) + "last")
	if !strings.HasPrefix(got, "first") || !strings.HasSuffix(got, "last") || !strings.Contains(got, "9 bytes are left out") {
		t.Errorf("got %d bytes: %.20s...", len(got), got)
	}
}
