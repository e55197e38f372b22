package remote_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func variable(name string) *record.Job {
	return python(`r["x"] = os.environ.get("` + name + `", "unset")`)
}

func TestLaterTasksSeeWhatStartUpFilesRead(t *testing.T) {
	t.Parallel()
	h := withLogin(t, `cd; . ./.profile; eval "$SSH_ORIGINAL_COMMAND"`)
	h.write("nested/first", `. "$HOME/nested/second"`)
	for _, name := range []string{"nested/second", "relative", "tool/env.sh", "xdg/env", "listed", "data"} {
		h.write(name, "")
	}
	h.write(".profile", `# . ~/comment
[ -f ~/optional ] && . ~/optional
. ~/nested/first; . ./relative
TOOL="$HOME/tool"; . "${TOOL}/env.sh"
. "${UNSET:-$HOME/xdg}"/env
for f in ~/parts/*.sh ~/listed; do [ -r "$f" ] && . "$f"; done
for f in ~/.{a,b}; do [ -r "$f" ] && \. "$f"; done
[ -d ~/bin ] && export BIN=there
export DATA="$(cat ~/data)"
`)
	pid := h.get(agentPID(), "pid")
	h.write("comment", "")
	h.write("unrelated", "")
	h.want(agentPID(), "pid", pid)
	for i, name := range []string{"optional", "nested/second", "relative", "tool/env.sh", "xdg/env", "parts/new.sh", "listed"} {
		h.write(name, fmt.Sprintf("export V%d=set", i))
		h.want(variable(fmt.Sprint("V", i)), "x", "set")
	}
	h.write("bin/tool", "")
	h.want(variable("BIN"), "x", "there")
	h.write("data", "new")
	h.want(variable("DATA"), "x", "new")
	h.write(".profile", "umask 057")
	h.want(python(`r["x"] = oct(os.umask(0))`), "x", "0o57")
	h.wantLogins(1)
}

func TestEachShellsStartUpFileIsWatched(t *testing.T) {
	t.Parallel()
	h := local(t)
	for _, name := range []string{".bashrc", ".zshenv", ".cshrc", ".config/fish/conf.d/a.fish", ".ssh/environment"} {
		pid := h.get(agentPID(), "pid")
		h.write(name, "")
		if h.get(agentPID(), "pid") == pid {
			t.Errorf("the interpreter outlived a change to %s", name)
		}
	}
}

func TestReplacedHomeDirIsSeen(t *testing.T) {
	t.Parallel()
	h := withLogin(t, `mkdir -p ~/home; export HOME=~/home; cd; eval "$SSH_ORIGINAL_COMMAND"`)
	h.write("home/below", "")
	list := python(`r["x"] = "below" in os.listdir()`)
	h.want(list, "x", "True")
	// To the interpreter, this is what a mount does: the path leads to another directory.
	if err := os.Rename(h.path("home"), h.path("covered")); err != nil {
		t.Fatal(err)
	}
	h.want(list, "x", "False")
}

func TestWrappersAreRunAgain(t *testing.T) {
	t.Parallel()
	h := local(t)
	h.access.Connection.Python = h.write("wrap/python", "#!/bin/sh\n. \"$(dirname \"$0\")/env\"\nexec "+hostPython(t)+` "$@"`)
	for _, text := range []string{"old", "newer"} {
		h.write("wrap/env", "export V="+text)
		h.want(variable("V"), "x", text)
	}

	h = local(t)
	h.becomes(record.Become{Exe: h.write("elevate", "#!/bin/sh\nexport V=$$\nwhile [ \"$1\" != /bin/sh ]; do shift; done\nexec \"$@\"")})
	first := h.get(variable("V"), "x")
	if first == h.get(variable("V"), "x") {
		t.Error("a become program that we know nothing of ran once for two tasks")
	}
}

func TestResetGivesANewInterpreter(t *testing.T) {
	eachLink(t, func(t *testing.T, h *target) {
		pid := h.get(agentPID(), "pid")
		h.Reset("web")
		if h.get(agentPID(), "pid") == pid {
			t.Error("the interpreter outlived the reset")
		}
	})
}

func TestNoReuse(t *testing.T) {
	t.Parallel()
	h := behind(t, testenv.NewServer(t).Start(), remote.Options{NoReuse: true})
	for range 2 {
		pid, _ := strconv.Atoi(h.get(tidy(`r["x"] = os.getppid()`, ""), "x"))
		if isAlive(pid) {
			t.Error("the interpreter outlived its task")
		}
	}
	h.want(tidy(`r["x"] = "kept" in sys.modules`, ""), "x", "False")
	if _, err := os.Stat(h.path(".cache")); err == nil {
		t.Error("compiled code was kept")
	}
	h.wantLogins(1)
}

func TestIdleInterpreterHoldsNoAccount(t *testing.T) {
	for _, rules := range []string{sudoWithout, requireTTY + sudoWithout} {
		h := withAccounts(t, rules)
		h.becomes(record.Become{User: "bob"})
		asRoot := func(job *record.Job) *record.Job { return with(job, func(j *record.Job) { j.Become.User = "root" }) }
		for name, next := range map[string]func(){
			"a module":     func() { h.get(asRoot(agentPID()), "pid") },
			"raw":          func() { h.get(asRoot(shell("true")), "rc") },
			"another host": func() { h.Run(t.Context(), "alias", h.job(asRoot(shell("true")))) },
			"a reset":      func() { h.Reset("web") },
		} {
			pids := h.get(tidy(`r["x"] = "%d %d" % (os.getppid(), r["pid"])`, ""), "x")
			if again := h.get(agentPID(), "pid"); !strings.HasPrefix(pids, again+" ") {
				t.Errorf("two tasks in a row as bob had two interpreters")
			}
			next()
			for pid := range strings.FieldsSeq(pids) {
				if _, err := os.Stat("/proc/" + pid); err == nil {
					t.Errorf("after %s, bob still has process %s", name, pid)
				}
			}
		}
	}
}

func TestBecomeLeavesRemoteTmpToTheLoginUser(t *testing.T) {
	h := withAccounts(t, sudoWithout)
	shared := h.path("shared")
	if err := os.Mkdir(shared, 0o700); err != nil || os.Chmod(shared, 0o777) != nil {
		t.Fatal(err)
	}
	for i, user := range []string{"root", "bob"} {
		for kind, job := range map[string]*record.Job{"payload": python(`task.tmpdir(); r["rc"] = 0`), "script": withFile(shell("true"), "f", nil)} {
			h.access.Connection.RemoteTmp = fmt.Sprintf("%s/%s%d/tmp", shared, kind, i)
			h.becomes(record.Become{User: user})
			h.want(job, "rc", "0")
			h.access.Become = record.Become{}
			h.want(shell("mkdir -p "+h.access.Connection.RemoteTmp+"/next"), "rc", "0")
		}
	}
}

func TestTaskEndsAsAProcessOfItsOwnWould(t *testing.T) {
	t.Parallel()
	h := local(t)
	job := python(`import late`)
	job.Payload = payloadOf(map[string]string{
		"early.py": "import atexit; atexit.register(lambda: open('hook', 'a').write('ran '))",
		"late.py":  "import tempfile; kept = tempfile.NamedTemporaryFile(prefix='named', dir='.')",
	})
	job.Payload.Preload = []string{"early"}
	h.run(job)
	h.run(job)
	if got := h.read("hook"); got != "ran ran " {
		t.Errorf("the exit hook of a preloaded module wrote %q in two tasks", got)
	}
	h.want(python(`r["x"] = [name for name in os.listdir() if name.startswith("named")]`), "x", "[]")

	random := python(`import random; r["x"] = random.random()`)
	random.Payload.Preload = []string{"random"}
	first := h.get(random, "x")
	if first == h.get(random, "x") {
		t.Error("two tasks had the same random seed")
	}
}

func TestKilledModuleSaysSo(t *testing.T) {
	t.Parallel()
	h := local(t)
	outcome := h.run(python(`os.kill(os.getpid(), 15)`))
	wantFailure(t, outcome, record.Failed, "ended by signal 15; the outcome is unknown")
	if !value.Field[bool](outcome.Result, "outcome_unknown") {
		t.Errorf("got %s", value.Repr(outcome.Result))
	}
	if exited := h.run(python(`sys.exit(143)`)); exited.Result.Has("outcome_unknown") {
		t.Errorf("got %s", value.Repr(exited.Result))
	}

	h.run(python(`task.tmpdir(); os.kill(os.getppid(), 9); time.sleep(0.2)`))
	eventually(t, "the task to clean up after its killed interpreter", func() bool { return len(h.leftovers()) == 0 })
}
