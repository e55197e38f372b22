package play_test

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/play"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// executor answers jobs without any host.
type executor func(host string, job *record.Job) record.Outcome

func (e executor) Run(_ context.Context, host string, job *record.Job) record.Outcome {
	return e(host, job)
}
func (executor) Reset(string) {}
func (executor) Close() error { return nil }

func printed(text string) record.Outcome {
	return record.OutcomeOf(value.DictOf("rc", 0, "stdout", text))
}

func hosts(n int) iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		for i := range n {
			if !yield(&record.Record{Host: fmt.Sprint("h", i)}, nil) {
				return
			}
		}
	}
}

// run runs a play, given as its keywords, on n hosts.
func run(t testing.TB, n int, keywords string, rt play.Runtime) (results []*record.Record, recaps []play.Recap, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "site.yml")
	if err := os.WriteFile(path, []byte("- {hosts: all, gather_facts: false, "+keywords+"}"), 0o600); err != nil {
		t.Fatal(err)
	}
	playbook, err := play.Load(hosts(n), play.Options{Playbooks: []string{path}})
	if err != nil {
		return nil, nil, err
	}
	rt.Result = func(r *record.Record) error {
		results = append(results, r)
		return nil
	}
	recaps, err = playbook.Run(context.Background(), rt)
	return results, recaps, err
}

func TestAnInterruptionReportsEveryUnfinishedHost(t *testing.T) {
	for _, strategy := range []string{"linear", "free"} {
		drain := make(chan struct{})
		jobs := 0
		results, recaps, err := run(t, 3, "serial: 2, strategy: "+strategy+", tasks: [raw: one, raw: two]", play.Runtime{
			Drain: drain,
			Executor: executor(func(string, *record.Job) record.Outcome {
				if jobs++; jobs == 1 {
					close(drain)
				}
				return printed("")
			}),
		})
		if err != nil || jobs != 1 || len(results) != 4 || len(recaps) != 3 {
			t.Fatalf("%s: %d jobs, %d results, recaps %v, error %v", strategy, jobs, len(results), recaps, err)
		}
		for _, recap := range recaps {
			if recap.Status != record.Failed {
				t.Errorf("%s: %+v", strategy, recap)
			}
		}
	}
}

func TestAnInterruptionBetweenPlaysIsNoSuccess(t *testing.T) {
	drain := make(chan struct{})
	results, recaps, err := run(t, 1, "tasks: [raw: one]}\n- {name: next, hosts: all, gather_facts: false, tasks: [raw: two]", play.Runtime{
		Drain: drain,
		Executor: executor(func(string, *record.Job) record.Outcome {
			close(drain)
			return printed("")
		}),
	})
	if err != nil || len(results) != 2 || results[1].Play != "next" || recaps[0].Status != record.Failed {
		t.Errorf("%d results, recaps %v, error %v", len(results), recaps, err)
	}
}

func TestForksAndThrottleBoundTheBusyHosts(t *testing.T) {
	for keywords, limit := range map[string]int{
		"tasks: [raw: x]":                                3,
		"strategy: free, tasks: [raw: x]":                3,
		"tasks: [{raw: x, throttle: 2}]":                 2,
		"strategy: free, tasks: [{raw: x, throttle: 2}]": 2,
	} {
		// Each job waits until the limit is reached, so too few at once would hang and too many would show.
		var busy, most, begun int
		full := sync.NewCond(&sync.Mutex{})
		_, _, err := run(t, 12, keywords, play.Runtime{Forks: 3, Executor: executor(func(string, *record.Job) record.Outcome {
			full.L.Lock()
			defer full.L.Unlock()
			busy, begun = busy+1, begun+1
			most = max(most, busy)
			full.Broadcast()
			for wave := (begun + limit - 1) / limit; begun < wave*limit; {
				full.Wait()
			}
			busy--
			return printed("")
		})})
		if err != nil || most != limit {
			t.Errorf("%s: %d at once, error %v", keywords, most, err)
		}
	}
}

func TestPrompts(t *testing.T) {
	answers := []string{"typo", "other", "secret", "secret", "", "yes"}
	var asked []string
	results, _, err := run(t, 1, `
  vars_prompt: [{name: a, confirm: true, encrypt: md5_crypt, salt: saltsalt}, {name: b, prompt: Size, default: 3, private: false}],
  tasks: [{pause: {prompt: Sure}, register: r}, debug: {msg: "{{ a == 'secret' | password_hash('md5', 'saltsalt') }} {{ b }} {{ r.user_input }}"}]`,
		play.Runtime{Prompt: func(question string, secret bool) (string, error) {
			asked = append(asked, fmt.Sprint(question, secret))
			return answers[len(asked)-1], nil
		}})
	want := []string{"a: true", "confirm a: true", "a: true", "confirm a: true", "Size [3]: false", "[pause]\nSure: false"}
	if err != nil || !slices.Equal(asked, want) {
		t.Fatalf("asked %q, error %v", asked, err)
	}
	if msg := value.Field[string](results[1].Result, "msg"); msg != "True 3 yes" {
		t.Errorf("got %q", msg)
	}
	if _, _, err := run(t, 1, "vars_prompt: [name: a]", play.Runtime{}); err == nil || !strings.Contains(err.Error(), "no terminal") {
		t.Errorf("without a terminal: %v", err)
	}
}

func TestRebootOutlastsLostConnections(t *testing.T) {
	replies := []record.Outcome{printed("old"), record.NoContact("closed"), record.NoContact("refused"), printed("new"), printed("root")}
	var commands []string
	results, _, err := run(t, 1, "tasks: [reboot: {pre_reboot_delay: 130}]", play.Runtime{
		Executor: executor(func(_ string, job *record.Job) record.Outcome {
			commands = append(commands, job.Shell.Command)
			return replies[len(commands)-1]
		}),
	})
	if err != nil || results[0].Status != record.Changed || len(commands) != len(replies) {
		t.Fatalf("%v after %q, error %v", results[0].Result, commands, err)
	}
	if !strings.Contains(commands[1], "/shutdown -r +2 ") {
		t.Errorf("the reboot command is %s", commands[1])
	}
}

func benchmark(b *testing.B, sizes []int, shape func(size int) (hosts int, keywords string)) {
	for _, size := range sizes {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			n, keywords := shape(size)
			for b.Loop() {
				_, recaps, err := run(b, n, keywords, play.Runtime{Forks: 50})
				if err != nil || recaps[0].Status != record.OK {
					b.Fatal(recaps[0], err)
				}
			}
		})
	}
}

func BenchmarkHosts(b *testing.B) {
	benchmark(b, []int{1000, 10_000}, func(size int) (int, string) {
		return size, `handlers: [{name: h, debug: }], tasks: [
  {set_fact: {n: "{{ ansible_play_hosts | length }}"}, changed_when: true, notify: h},
  group_by: {key: "g{{ n }}"},
  debug: {msg: "{{ hostvars[groups.all[0]].n }}"}]`
	})
}

func BenchmarkSerial(b *testing.B) {
	benchmark(b, []int{1000, 10_000}, func(size int) (int, string) {
		return size, `serial: 1, tasks: [set_fact: {n: "{{ groups.all | length }}"}, debug: {msg: "{{ hostvars.h0.n }}"}]`
	})
}

func BenchmarkLoop(b *testing.B) {
	benchmark(b, []int{1000, 10_000}, func(size int) (int, string) {
		return 1, fmt.Sprintf(`tasks: [{set_fact: {"v{{ item }}": "{{ item }}"}, loop: "{{ range(%d) | list }}", register: r}]`, size)
	})
}
