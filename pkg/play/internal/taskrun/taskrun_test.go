package taskrun

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/payload"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

// replies answers each job with the next of its JSON results, and repeats the last.
type replies []string

func (r *replies) Run(context.Context, string, *record.Job) record.Outcome {
	result := &value.Dict{}
	if err := result.UnmarshalJSON([]byte((*r)[0])); err != nil {
		return record.Failure(err.Error())
	}
	if len(*r) > 1 {
		*r = (*r)[1:]
	}
	return record.OutcomeOf(result)
}
func (*replies) Reset(string) {}
func (*replies) Close() error { return nil }

// ran is a task that has been run for the host a, and not yet applied.
type ran struct {
	*Result
	runner *Runner
	items  []*Result
}

// run runs a task, given as its keywords. The variables pw and users count as vaulted.
func run(t *testing.T, keywords string, answers ...string) *ran {
	t.Helper()
	dir := t.TempDir()
	hosts := func(yield func(*record.Record, error) bool) {
		users := value.NewList(value.DictOf("name", "ann", "pw", "hunter1"))
		_ = yield(&record.Record{Host: "a", Vars: value.DictOf("os", "mine", "pw", "hunter2", "users", users), Secret: []string{"pw", "users"}}, nil) &&
			yield(&record.Record{Host: "b"}, nil)
	}
	stream, err := vars.Open(hosts, vars.Options{PlaybookDir: dir})
	must(t, err)
	world, err := stream.World()
	must(t, err)
	builder, err := payload.NewBuilder(payload.Options{PlaybookDir: dir})
	must(t, err)
	loader, err := playbook.NewLoader(world, Modules{Builder: builder}, nil, playbook.Selection{})
	must(t, err)
	path := filepath.Join(dir, "site.yml")
	must(t, os.WriteFile(path, []byte("[{hosts: all, gather_facts: false, tasks: [{"+keywords+"}]}]"), 0o600))
	plays, err := loader.Load(path)
	must(t, err)
	r := &ran{runner: &Runner{World: world, Builder: builder, Executor: (*replies)(&answers)}}
	for _, task := range playbook.Tasks(plays[0].Sections[1]) {
		r.Result = r.runner.Run(t.Context(), Assignment{
			Task: task, Host: "a", Vars: task.Variables(plays[0].Variables(nil)),
			Item: func(item *Result) { r.items = append(r.items, item) }, Retrying: func(int) {},
		})
	}
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eval returns an expression's value for a host.
func (r *ran) eval(t *testing.T, host, expression string) string {
	t.Helper()
	s, err := r.runner.World.Scope(host, nil)
	must(t, err)
	v, err := s.Render(value.Trusted("{{ "+expression+" }}", "", 0))
	must(t, err)
	return value.Repr(v)
}

func TestKeywordsDecideTheOutcome(t *testing.T) {
	const good, bad = `{"rc":0,"changed":true}`, `{"rc":1,"failed":true}`
	for _, c := range []struct {
		keywords string
		answers  []string
		status   record.Status
		holds    string
	}{
		{"raw: x", []string{good}, record.Changed, "'failed': False"},
		{"raw: x, when: [true, os == 'other']", nil, record.Skipped, `'false_condition': "os == 'other'"`},
		{"raw: x, changed_when: false", []string{good}, record.OK, "'changed': False"},
		{"raw: x, register: r, failed_when: r.rc > 1", []string{bad}, record.OK, "'failed_when_result': False"},
		{"raw: x, failed_when: absent", []string{good}, record.Failed, "'absent' is undefined"},
		{"raw: '{{ absent }}', failed_when: false", nil, record.Failed, "'absent' is undefined"},
		{"raw: x, failed_when: false", []string{`{"unreachable":true}`}, record.Unreachable, "'unreachable': True"},
		{"raw: x, retries: 5, delay: 0", []string{bad, bad, good}, record.Changed, "'attempts': 3"},
		{"raw: x, until: false, retries: 2, delay: 0", []string{good}, record.Failed, "'attempts': 2"},
		{"raw: x, loop: [1, 2]", []string{bad, good}, record.Failed, "One or more items failed"},
		{"raw: x, loop: []", nil, record.Skipped, "No items in the list"},
		{"raw: x, loop: '{{ absent }}', when: false", nil, record.Skipped, "Conditional result was False"},
		{"raw: x, loop: [1, 2], loop_control: {break_when: item == 1}", []string{good, bad}, record.Changed, "All items completed"},
		{"raw: x, delegate_to: \"{{ '' }}\"", nil, record.Failed, "Empty hostname"},
	} {
		r := run(t, c.keywords, c.answers...)
		if got := value.Repr(r.Result.Result); r.Status != c.status || !strings.Contains(got, c.holds) {
			t.Errorf("%s: %s, %s", c.keywords, r.Status, got)
		}
	}
}

func TestWhatAResultSets(t *testing.T) {
	const (
		facts   = `{"ansible_facts":{"os":"theirs"}}`
		observe = "[os | default(none), ansible_facts.os | default(none)]"
	)
	for _, c := range []struct{ keywords, host, want string }{
		{"raw: x", "a", "['theirs', 'theirs']"},
		{"raw: x, failed_when: true", "a", "['mine', None]"},
		{"raw: x, delegate_to: b", "b", "[None, None]"},
		{"raw: x, delegate_to: b, delegate_facts: true", "b", "['theirs', 'theirs']"},
		{"debug: {var: ansible_facts}, vars: {ansible_facts: {os: shown}}", "a", "['mine', None]"},
		{"set_fact: {os: set}", "a", "['set', None]"},
		{"set_fact: {os: set, cacheable: true}", "a", "['set', 'set']"},
		{"set_fact: {os: '{{ os }} {{ item }}'}, loop: [1, 2]", "a", "['mine 1 2', None]"},
	} {
		r := run(t, c.keywords, facts)
		if before := r.eval(t, "a", observe); before != "['mine', None]" {
			t.Errorf("%s: %s before it was applied", c.keywords, before)
		}
		r.Apply(r.runner.World, []string{"a"})
		if got := r.eval(t, c.host, observe); got != c.want {
			t.Errorf("%s: got %s, want %s", c.keywords, got, c.want)
		}
	}
}

func TestSecretsAreMaskedOnlyInWhatIsShown(t *testing.T) {
	for _, keywords := range []string{
		"raw: x, loop: '{{ users }}', loop_control: {label: '{{ item.name }}'}",
		"raw: x, loop: [{name: ann, pw: 'a{{ pw }}'}], loop_control: {label: x, loop_var: user, extended: true}",
		"raw: 'cat /etc/{{ pw }}/key'",
		"script: '{{ pw }} now'",
		"include_vars: {dir: '{{ pw }}'}",
		"add_host: {name: c, ansible_become_pass: hunter3}",
	} {
		answer := `{}`
		if strings.Contains(keywords, "cat") {
			answer = `{"failed":true,"msg":"/etc/hunter2 does not exist"}`
		}
		r := run(t, keywords+", register: r", answer)
		for _, result := range append(r.items, r.Result) {
			shown := value.Repr(result.Shown().Result) + result.ShownHint()
			if item := result.ShownItem(); item != nil {
				shown += value.Repr(item.Value)
			}
			if strings.Contains(shown, "hunter") || !strings.Contains(shown, "****") {
				t.Errorf("%s: shows %s", keywords, shown)
			}
		}
		r.Apply(r.runner.World, []string{"a"})
		if registered := r.eval(t, "a", "r"); !strings.Contains(registered, "hunter") || strings.Contains(registered, "****") {
			t.Errorf("%s: registers %s", keywords, registered)
		}
	}
}

func TestMaskingRunsNoLookupAgain(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	run(t, `debug: , loop_control: {label: x}, loop: ["{{ lookup('pipe', 'echo >> `+log+`') }}{{ pw }}"]`)
	if calls, err := os.ReadFile(log); len(calls) != 1 {
		t.Errorf("%d calls, error %v", len(calls), err)
	}
}
