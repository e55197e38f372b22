package remote_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func agentPID() *record.Job { return python(`r["pid"] = os.getppid()`) }

func TestTasksShareAnInterpreterButNoState(t *testing.T) {
	eachLink(t, func(_ *testing.T, h *target) {
		pid := h.get(agentPID(), "pid")
		h.run(python(`os.environ["LEAK"] = "1"; sys.leak = 1; os.chdir("/usr")`))
		h.want(python(`r["x"] = "LEAK" in os.environ or hasattr(sys, "leak") or os.getcwd() == "/usr"`), "x", "False")
		h.want(python(`r["x"] = sys.stdin.read()`), "x", "")
		h.want(agentPID(), "pid", pid)
	})
}

func TestEnvironment(t *testing.T) {
	eachLink(t, func(_ *testing.T, h *target) {
		h.write("lib/extra.py", "x = 7")
		h.write("tmp/keep", "")
		job := python(`import tempfile; r["x"] = [os.environ["A"], time.strftime("%Z"), tempfile.gettempdir()]`)
		h.run(with(python(`import tempfile; tempfile.gettempdir()`), func(j *record.Job) { j.Payload.Preload = []string{"tempfile"} }))
		job.Environment = map[string]string{"A": "$b\n", "TZ": "XYZ3", "TMPDIR": h.path("tmp")}
		h.want(job, "x", fmt.Sprintf(`['$b\n', 'XYZ', '%s']`, h.path("tmp")))

		job = python(`import extra; r["x"] = extra.x`)
		job.Environment = map[string]string{"PYTHONPATH": h.path("lib"), "PYTHONDONTWRITEBYTECODE": "1"}
		h.want(job, "x", "7")
	})
}

func TestLocalJobsStartInTheirDir(t *testing.T) {
	h := local(t)
	h.write("select.py", "raise SystemExit('the current folder must not be imported from')")
	for _, job := range everyKind("pwd -P >" + h.path("cwd")) {
		job.Dir = "/usr"
		if h.want(job, "rc", "0"); h.read("cwd") != "/usr\n" {
			t.Errorf("started in %q", h.read("cwd"))
		}
	}
}

func TestModulesThatMisbehave(t *testing.T) {
	h := local(t)
	for code, want := range map[string]string{
		`raise ValueError("boom")`:                                           `ValueError: boom`,
		`os.kill(os.getpid(), 9)`:                                            `"rc":137`,
		`sys.exit("bye")`:                                                    `"module_stderr":"bye\n","rc":1`,
		`print("junk"); r["a"] = 1`:                                          `{"a":1,"failed":false,"changed":false}`,
		`os.write(1, b'\xfe\n{"a": "\xff"}'); sys.exit(3)`:                   `{"a":"\udcff","failed":false`,
		`os.closerange(3, 100); r["a"] = 1`:                                  `{"a":1,`,
		`r["a"] = "x" * 3000000; sys.stderr.write("y" * 3000000)`:            `xx","failed":false`,
		`import atexit; atexit.register(print, "{}"); sys.exit()`:            `{"failed":false`,
		`sys.f = open(1, "w", closefd=False); sys.f.write("{}"); sys.exit()`: `{"failed":false`,
	} {
		got, _ := value.AppendJSON(nil, h.run(python(code)).Result)
		if !strings.Contains(string(got), want) {
			t.Errorf("%s: got %.300s, want %s", code, got, want)
		}
	}
}

func TestTracebacksNameTheAgentsOwnFiles(t *testing.T) {
	outcome := local(t).run(python(`task.data("none")`))
	got := value.Field[string](outcome.Result, "module_stderr")
	for _, want := range []string{`fleetpipe_agent/task.py", line`, `self.request["files"][name]`} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in %s", want, got)
		}
	}
}

func TestInterpreterThatDiesIsReplaced(t *testing.T) {
	eachLink(t, func(t *testing.T, h *target) {
		wantFailure(t, h.run(python(`os.kill(os.getppid(), 9)`)), record.Failed, "outcome is unknown")
		h.want(python(`r["x"] = 1`), "x", "1")
	})
}

func TestInterpreterIsReplacedWhenPackagesChange(t *testing.T) {
	h := local(t)
	job := python(`import flags; r["x"] = flags.HAVE`)
	job.Payload = payloadOf(map[string]string{"flags.py": "try:\n import late\n HAVE = True\nexcept ImportError:\n HAVE = False"})
	job.Payload.Preload = []string{"flags"}
	job.Environment = map[string]string{"PYTHONPATH": h.path("site")}
	h.want(job, "x", "False")
	h.write("site/late.py", "")
	h.want(job, "x", "True")
}

func TestTasksRunAtOnceOnOneHost(t *testing.T) {
	eachLink(t, func(t *testing.T, h *target) {
		const tasks = 15
		h.write("meet/.keep", "")
		var group sync.WaitGroup
		for i := range tasks {
			group.Go(func() {
				outcome := h.run(python(fmt.Sprintf(
					"open('%[1]s/%[2]d', 'w').close()\nwhile len(os.listdir('%[1]s')) <= %[3]d: time.sleep(0.02)\nr['i'] = %[2]d",
					h.path("meet"), i, tasks)))
				if got, _ := outcome.Result.Get("i"); got != i {
					t.Errorf("task %d got %s", i, value.Repr(outcome.Result))
				}
			})
			group.Go(func() {
				if outcome := h.run(shell("sleep 0.1")); outcome.Status != record.Changed {
					t.Errorf("got %s", value.Repr(outcome.Result))
				}
			})
		}
		group.Wait()
	})
}

// compilations imports the package lib, and lists the files that this had to compile.
func compilations(files map[string]string) *record.Job {
	job := python(`
import builtins
r["x"], real = [], compile
builtins.compile = lambda source, name, *a, **k: r["x"].append(os.path.basename(name)) or real(source, name, *a, **k)
import lib.used
assert lib.used.x == 1`)
	files["lib/__init__.py"], files["lib/used.py"], files["lib/unused.py"] = "", "x = 1", "not Python"
	job.Payload = payloadOf(files)
	return job
}

const compiledAll, compiledNone = "['__init__.py', 'used.py']", "[]"

func TestEachFileIsCompiledOnce(t *testing.T) {
	h := newTarget(t, testenv.TempDir(t), remote.Options{NoHostCache: true})
	h.want(compilations(map[string]string{}), "x", compiledAll)
	h.want(compilations(map[string]string{"other.py": ""}), "x", compiledNone)
	if _, err := os.Stat(h.path(".cache")); err == nil {
		t.Error("the host's cache was turned off, but exists")
	}
}

func TestHostCache(t *testing.T) {
	home := testenv.TempDir(t)
	dir := filepath.Join(home, ".cache/fleetpipe/bytecode")
	expect := func(want string) {
		t.Helper()
		newTarget(t, home, remote.Options{}).want(compilations(map[string]string{}), "x", want)
	}
	expect(compiledAll)
	expect(compiledNone)
	packs, _ := filepath.Glob(dir + "/*")
	if info, err := os.Stat(packs[0]); err != nil || info.Mode() != 0o600 {
		t.Fatalf("the cache is not private: %v, %v", info, err)
	}

	data, _ := os.ReadFile(packs[0])
	data[len(data)-3] ^= 1
	_ = os.WriteFile(packs[0], data, 0o600)
	expect("['used.py']")
	expect(compiledNone)

	_ = os.Chmod(dir, 0o777)
	expect(compiledAll)
	_ = os.Chmod(dir, 0o700)

	for i := range 9 {
		_ = os.WriteFile(fmt.Sprintf("%s/old-%d", dir, i), nil, 0o600)
	}
	h := newTarget(t, home, remote.Options{})
	for i := range 4 {
		big := payloadOf(map[string]string{"big.py": fmt.Sprintf("x = '%d%s'", i, strings.Repeat("x", 3<<20))})
		h.want(with(python(`import big; r["x"] = big.x[0]`), func(j *record.Job) { j.Payload = big }), "x", fmt.Sprint(i))
	}
	info, _ := os.Stat(packs[0])
	if packs, _ = filepath.Glob(dir + "/*"); len(packs) > 4 || info.Size() > 8<<20 {
		t.Errorf("the cache has grown to %d files, one of %d bytes", len(packs), info.Size())
	}
}

func TestPayloadIsReadableAsSourceAndAsZip(t *testing.T) {
	job := python(`
import inspect, pkgutil, lib
again = subprocess.check_output([sys.executable, "-c", "import lib; print(lib.f())"], env={"PYTHONPATH": task.zip_path()})
r["x"] = [inspect.getsource(lib.f), pkgutil.get_data("lib", "data.txt").decode(), again.decode()]`)
	job.Payload = payloadOf(map[string]string{"lib/__init__.py": "def f(): return 5\n", "lib/data.txt": "text"})
	local(t).want(job, "x", `['def f(): return 5\n', 'text', '5\n']`)
}

func TestJobsThatCannotRun(t *testing.T) {
	h := local(t)
	for message, job := range map[string]*record.Job{
		"not in this machine's cache": with(python(""), func(j *record.Job) { j.Payload.Data, j.Payload.Digest = nil, strings.Repeat("0", 64) }),
		"does not match its digest":   with(python(""), func(j *record.Job) { j.Payload.Digest = "0" }),
		"needs 3.99 or later":         with(python(""), func(j *record.Job) { j.Payload.MinPython = "3.99" }),
		"'/no/python' was not found":  with(python(""), func(j *record.Job) { j.Connection.Python = "/no/python" }),
		"did not start (status 1)":    with(python(""), func(j *record.Job) { j.Connection.Python = "false" }),
		"winrm":                       with(python(""), func(j *record.Job) { j.Connection.Type = "winrm" }),
		`"pfexec" is not supported`:   with(python(""), func(j *record.Job) { j.Become = record.Become{Enabled: new(true), Method: "pfexec", User: "bob"} }),
		"leaves its directory":        withFile(python(""), "../x", nil),
		`variable "a b"`:              with(shell("true"), func(j *record.Job) { j.Environment = map[string]string{"a b": ""} }),
		"command is empty":            shell(" "),
		"needs either":                {},
	} {
		wantFailure(t, h.run(job), record.Failed, message)
	}
}

func TestDiscovery(t *testing.T) {
	h := local(t)
	h.access.Connection.Python = "auto_silent"
	h.write("bin/python3.14", "#!/bin/sh\necho 'not selected' >&2; exit 127")
	h.write("bin/python3.12", "#!/bin/sh\nFOUND=3.12 exec "+hostPython(t)+` "$@"`)
	h.write("bin/python3.9", "#!/bin/sh\nexit 1")
	found := newTarget(t, h.home, remote.Options{Env: []string{"PATH=" + h.path("bin")}})
	found.access = h.access
	found.want(python(`r["x"] = os.environ["FOUND"]`), "x", "3.12")
}

func TestHostWithoutPython(t *testing.T) {
	needNamespace(t)
	h := withLogin(t, `exec unshare -m sh -c 'for p in /usr/bin/python3* /usr/local/bin/python3* /usr/libexec/platform-python; do
		[ ! -f $p ] || mount --bind /dev/null $p; done; eval "$SSH_ORIGINAL_COMMAND"'`)
	h.access.Connection.Python = ""
	wantFailure(t, h.run(python("")), record.Failed, "no Python 3 was found")
	h.want(withFile(shell(`"$FLEETPIPE_FILES"/s`), "s", []byte("#!/bin/sh\necho hi")), "stdout", "hi\n")
}

// TestOtherPythons tries the interpreters that FLEETPIPE_TEST_PYTHONS lists, between spaces.
func TestOtherPythons(t *testing.T) {
	pythons := strings.Fields(os.Getenv("FLEETPIPE_TEST_PYTHONS"))
	if len(pythons) == 0 {
		t.Skip("FLEETPIPE_TEST_PYTHONS is not set")
	}
	for _, interpreter := range pythons {
		h := local(t)
		h.access.Connection.Python = interpreter
		if exec.Command(interpreter, "-c", "import sys; sys.exit(sys.version_info < (3, 6))").Run() != nil {
			wantFailure(t, h.run(python("")), record.Failed, "too old")
			continue
		}
		h.want(compilations(map[string]string{}), "x", compiledAll)
		h.want(withFile(python(`task.zip_path(); r["x"] = os.path.getsize(task.file("f"))`), "f", make([]byte, 99999)), "x", "99999")
	}
}

func BenchmarkWarmTask(b *testing.B) {
	h, job := local(b), python(`r["x"] = 1`)
	h.want(job, "x", "1")
	for b.Loop() {
		h.want(job, "x", "1")
	}
}

func BenchmarkFirstTask(b *testing.B) {
	home, job := testenv.TempDir(b), python(`r["x"] = 1`)
	for b.Loop() {
		h := newTarget(b, home, remote.Options{NoHostCache: true})
		h.want(job, "x", "1")
		_ = h.Close()
	}
}

func TestShellJobWithReadyAnswers(t *testing.T) {
	h, job := local(t), shell("echo junk; echo done")
	job.Shell.Answers = map[string]*value.Dict{"done": value.DictOf("skipped", true)}
	h.want(job, "skipped", "True")
	job.Shell.Command = "echo done; echo more"
	h.want(job, "stdout", "done\nmore\n")
}

func TestInvocationIsKeptOnlyOnRequest(t *testing.T) {
	h, job := local(t), python(`r["invocation"] = {}`)
	for _, job.Invocation = range []bool{false, true} {
		if result := h.run(job).Result; result.Has("invocation") != job.Invocation {
			t.Errorf("Invocation is %v, and the result %s", job.Invocation, value.Repr(result))
		}
	}
}
