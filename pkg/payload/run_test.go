package payload

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// localHost builds tasks and runs them on this machine.
type localHost struct {
	t       *testing.T
	builder *Builder
	runner  *remote.Runner
	dir     string
}

func newLocalHost(t *testing.T, bin string) localHost {
	t.Helper()
	path := os.Getenv("PATH")
	builder := builderWith(t, bin)
	t.Setenv("PATH", "/usr/bin:"+path)
	runner := remote.NewRunner(remote.Options{})
	t.Cleanup(func() { _ = runner.Close() })
	return localHost{t, builder, runner, builder.options.PlaybookDir}
}

func (h localHost) run(module, args string, run Run) record.Outcome {
	h.t.Helper()
	run.Scope = scopeOf(h.t, "ansible_connection: local")
	job, _, err := prepare(h.t, h.builder, module, args).Build(run)
	if err != nil {
		h.t.Fatal(err)
	}
	return h.runner.Run(h.t.Context(), "h", job)
}

func (h localHost) await(started record.Outcome) record.Outcome {
	h.t.Helper()
	for {
		state := h.run("async_status", "jid="+value.Field[string](started.Result, "ansible_job_id"), Run{})
		if state.Status.IsFailure() || value.Field[bool](state.Result, "finished") {
			return state
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func TestAsyncJobOutlivesItsTask(t *testing.T) {
	h := newLocalHost(t, testenv.Ansible(t))
	endless := h.run("command", "sleep 600", Run{Async: 1})
	started := h.run("shell", "until test -e go; do sleep 0.05; done; echo done", Run{Async: 120})
	id := "jid=" + value.Field[string](started.Result, "ansible_job_id")
	if state := h.run("async_status", id, Run{}); started.Status != record.Changed || state.Status != record.OK || value.Field[bool](state.Result, "finished") {
		t.Errorf("started as %s, then %s", value.Repr(started.Result), value.Repr(state.Result))
	}
	h.runner.Reset("h")
	if err := os.WriteFile(filepath.Join(h.dir, "go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	wantIn(t, "the end", value.Repr(h.await(started).Result), "'stdout_lines': ['done']")
	wantIn(t, "cleanup", value.Repr(h.run("async_status", id+" mode=cleanup", Run{}).Result), "'erased': ")
	wantIn(t, "after cleanup", value.Repr(h.run("async_status", id, Run{}).Result), "could not find job")
	wantIn(t, "past the limit", value.Repr(h.await(endless).Result), "ran past its async limit")
}

func TestModulesOfEachRelease(t *testing.T) {
	testenv.OnEachRelease(t, func(t *testing.T, bin string) {
		h := newLocalHost(t, bin)
		runInOneInterpreter(t, h)
		wantIn(t, "input", value.Repr(h.run("shell", "{cmd: cat; echo b >&2, stdin: a}", Run{}).Result), "'stdout': 'a', 'stderr': 'b'")
		wantIn(t, "a flood", value.Repr(h.run("command", "yes flood", Run{}).Result), "printed more than the limit")
		if h.builder.finder.Content.Minor() >= 21 {
			runEmbeddingModule(t, h)
		}
	})
}

// runEmbeddingModule reads an embedded file, and has another Python find one, as dnf does.
func runEmbeddingModule(t *testing.T, h localHost) {
	const module = `import sys
from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.respawn import get_env_with_pythonpath
from ansible.module_utils.embed import EmbedManager
script = EmbedManager.embed("ansible.module_utils._embed", "dnf.py")
module = AnsibleModule({})
code = "import importlib.util, sys; print(importlib.util.find_spec(sys.argv[1]).origin)"
_, out, _ = module.run_command([sys.executable, "-S", "-c", code, script.python_module_ref], environ_update=get_env_with_pythonpath())
with script.path_context_manager as path:
    module.exit_json(read="import dnf" in path.read_text(), found=out.endswith("_embed/dnf.py\n"))
`
	library := t.TempDir()
	if err := os.WriteFile(filepath.Join(library, "embeds.py"), []byte(module), 0o600); err != nil {
		t.Fatal(err)
	}
	h.builder.finder.Content.AddModuleDir(library)
	wantIn(t, "embedding", value.Repr(h.run("embeds", "", Run{}).Result), "'read': True, 'found': True")
}

func runInOneInterpreter(t *testing.T, h localHost) {
	for _, c := range []struct {
		module, args string
		want         record.Status
	}{
		{"ping", "", record.OK},
		{"copy", "content=a dest=./made", record.Changed},
		{"copy", "content=a dest=./made", record.OK},
		{"lineinfile", "path=made line=b", record.Changed},
		{"shell", "cmd: test -s made", record.Changed},
		{"command", "cmd: test -d made", record.Failed},
		{"command", "cmd: test -f made", record.Changed},
		{"gather_facts", "gather_subset=!all,!min", record.OK},
		{"ping", "data=crash", record.Failed},
	} {
		if got := h.run(c.module, c.args, Run{}); got.Status != c.want {
			t.Errorf("%s %s: %s, %s", c.module, c.args, got.Status, value.Repr(got.Result))
		}
	}
}

func TestOlderFileModuleReportsThroughItsExcepthook(t *testing.T) {
	h := newLocalHost(t, testenv.OldAnsible(t))
	for _, name := range []string{"one", "two"} {
		wantIn(t, name, value.Repr(h.run("file", "state=file path="+name, Run{}).Result), "file ("+name+") is absent")
	}
}
