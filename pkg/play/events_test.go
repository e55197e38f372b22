package play_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/play"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func TestSinksAndCallbacksSeeTheWholeRun(t *testing.T) {
	var events, calls []string
	sink := func(e event.Event) error {
		line := fmt.Sprint(e.Kind, e.Hosts)
		if task := e.Task; task != nil {
			line += fmt.Sprintf(" %d %s %s:%d %v %v", task.ID, task.Name, filepath.Base(task.File), task.Line, task.Tags, task.Handler)
		}
		if e.Time.IsZero() || e.Kind == event.Result && (e.Started.IsZero() || e.Started.After(e.Time)) {
			t.Errorf("%s at %v, started %v", line, e.Time, e.Started)
		}
		events = append(events, line)
		return nil
	}
	_, _, err := run(t, 1, `name: P, handlers: [{name: H, debug: }],
  tasks: [{name: T, debug: , tags: x, changed_when: true, notify: H, register: r, until: r.attempts > 1, delay: 0}]`, play.Runtime{
		Sinks:    []event.Sink{sink},
		Header:   func(kind, name string) { calls = append(calls, kind+" "+name) },
		Expect:   func(n int) { calls = append(calls, fmt.Sprint("expect ", n)) },
		Retrying: func(host string, left int) { calls = append(calls, fmt.Sprint(host, " ", left)) },
	})
	const task, handler = "[h0] 1 T site.yml:2 [x] false", "[h0] 2 H site.yml:1 [] true"
	want := []string{
		"run_started[]", "play_started[h0]", "task_started" + task, "retrying" + task, "result" + task,
		"task_started" + handler, "result" + handler, "play_ended[]", "run_ended[]",
	}
	if err != nil || !slices.Equal(events, want) {
		t.Errorf("events %q, error %v", events, err)
	}
	if want := []string{"PLAY P", "TASK T", "expect 1", "h0 3", "HANDLER H", "expect 1"}; !slices.Equal(calls, want) {
		t.Errorf("calls %q", calls)
	}
}

func TestEveryEndingNamesTheHostsThatAreLeft(t *testing.T) {
	const (
		failH1 = "{fail: , when: inventory_hostname == 'h1'}"
		next   = "}\n- {gather_facts: false, hosts: "
	)
	var none remote.Share
	if err := none.UnmarshalText([]byte("0")); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, keywords     string
		maxFail            remote.Share
		sinkFailsAt        int
		failed, unfinished string
	}{
		{name: "one failure", keywords: "tasks: [" + failH1 + "]" + next + "all, tasks: [debug: ]", failed: "h1"},
		{name: "max_fail_percentage", keywords: "serial: 2, max_fail_percentage: 0, tasks: [" + failH1 + ", debug: ]", failed: "h0 h1", unfinished: "h2 h3"},
		{name: "any_errors_fatal", keywords: "serial: 3, any_errors_fatal: true, tasks: [" + failH1 + "]", failed: "h0 h1 h2", unfinished: "h3"},
		{name: "a whole batch", keywords: "serial: 1, tasks: [" + failH1 + "]", failed: "h1", unfinished: "h2 h3"},
		{name: "a later play", keywords: "serial: 1, tasks: [" + failH1 + "]" + next + "h0, tasks: [debug: ]", failed: "h1", unfinished: "h0 h2 h3"},
		{name: "a later play without tasks", keywords: "serial: 1, tasks: [" + failH1 + "]" + next + "h0", failed: "h1", unfinished: "h2 h3"},
		{name: "an unknown pattern", keywords: "serial: 1, tasks: [" + failH1 + "]" + next + "'{{ x }}', tasks: [debug: ]", failed: "h1", unfinished: "h0 h2 h3"},
		{name: "end_play", keywords: "serial: 1, tasks: [meta: end_play, debug: ]"},
		{name: "the flag", keywords: "tasks: [" + failH1 + "]" + next + "h3, tasks: [debug: ]", maxFail: none, failed: "h1 h3", unfinished: "h3"},
		{name: "a missing handler", keywords: "serial: 1, tasks: [{debug: , changed_when: inventory_hostname == 'h2', notify: x}]", unfinished: "h2 h3"},
		{name: "a sink", keywords: "tasks: [debug: ]", sinkFailsAt: 3, unfinished: "h3"},
		{name: "a sink, under free", keywords: "strategy: host_pinned, tasks: [debug: , debug: ]", sinkFailsAt: 3, unfinished: "h1 h2 h3"},
	} {
		var last event.Event
		results := 0
		sinks := []event.Sink{
			func(e event.Event) error {
				if e.Kind == event.Result {
					results++
				}
				if results > 0 && results == c.sinkFailsAt {
					return errors.New("the disk is full")
				}
				return nil
			},
			func(e event.Event) error { last = e; return nil },
		}
		_, recaps, _ := run(t, 4, c.keywords, play.Runtime{Sinks: sinks, MaxFail: c.maxFail})
		var failed []string
		for _, recap := range recaps {
			if recap.Status.IsFailure() {
				failed = append(failed, recap.Host)
			}
		}
		if strings.Join(failed, " ") != c.failed || strings.Join(last.Unfinished, " ") != c.unfinished || len(last.Recaps) != len(recaps) {
			t.Errorf("%s: failed %v, unfinished %v", c.name, failed, last.Unfinished)
		}
	}
}

func TestIgnoreErrorsDoesNotHideAnInterruption(t *testing.T) {
	drain := make(chan struct{})
	_, recaps, err := run(t, 1, "tasks: [{raw: x, loop: [1, 2], ignore_errors: true}]}\n- {hosts: nothing, gather_facts: false", play.Runtime{
		Drain: drain,
		Executor: executor(func(string, *record.Job) record.Outcome {
			close(drain)
			return printed("")
		}),
	})
	if err != nil || recaps[0].Status != record.Failed {
		t.Errorf("a loop: recaps %v, error %v", recaps, err)
	}
	drain = make(chan struct{})
	_, recaps, err = run(t, 1, "tasks: [{raw: x, until: false, ignore_errors: true}]", play.Runtime{
		Drain: drain, Retrying: func(string, int) { close(drain) },
		Executor: executor(func(string, *record.Job) record.Outcome { return printed("") }),
	})
	if err != nil || recaps[0].Status != record.Failed {
		t.Errorf("retries: recaps %v, error %v", recaps, err)
	}
}

func TestEachFailedItemSaysWhatBecameOfIt(t *testing.T) {
	for tasks, want := range map[string]string{
		"{fail: , loop: [1, 2], ignore_errors: true}":                         "ignored ignored ignored",
		"{fail: , loop: [1, 2], ignore_errors: '{{ item == 1 }}'}":            "ignored failed failed",
		"{debug: , loop: [1, 2], failed_when: item == 2, ignore_errors: yes}": "ok ignored ignored",
		"{raw: x, loop: [1], ignore_unreachable: true}":                       "ignored ignored",
		"{raw: x, loop: [1], ignore_errors: true}":                            "unreachable unreachable",
		"{block: [{fail: , loop: [1]}], rescue: [meta: noop]}":                "rescued rescued",
	} {
		results, _, err := run(t, 1, "tasks: ["+tasks+"]", play.Runtime{
			Executor: executor(func(string, *record.Job) record.Outcome { return record.NoContact("down") }),
		})
		var got []string
		for _, r := range results {
			switch {
			case r.Ignored && value.Field[bool](r.Extra, "ignored"):
				got = append(got, "ignored")
			case r.Rescued && value.Field[bool](r.Extra, "rescued"):
				got = append(got, "rescued")
			default:
				got = append(got, string(r.Status))
			}
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: %v, error %v", tasks, got, err)
		}
	}
}
