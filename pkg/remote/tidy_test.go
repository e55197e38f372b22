package remote_test

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/record"
)

func needReusableForks(t testing.TB) {
	if _, err := os.Stat("/sys/fs/selinux/enforce"); err == nil || runtime.GOOS != "linux" {
		t.Skip("forks are reused only on Linux without SELinux")
	}
}

// tidy returns a tidy job that reports its process, and has the module kept preloaded and late at hand.
func tidy(code, late string) *record.Job {
	job := python("r['pid'] = os.getpid()\n" + code)
	job.Payload = payloadOf(map[string]string{"kept.py": "name = 'a'\nseen = {'list': [], 'set': set()}", "late.py": late})
	job.Payload.Preload, job.Payload.Tidy = []string{"probe", "kept"}, true
	return job
}

func TestTidyJobsShareAForkButNoState(t *testing.T) {
	needReusableForks(t)
	const state = `import kept, late
r["x"] = [kept.name, str(kept.seen), hasattr(kept, "new"), late.x, dict(os.environ), os.getcwd(), sys.path, time.strftime("%Z")]`
	eachLink(t, func(_ *testing.T, h *target) {
		pid, fresh := h.get(tidy("", ""), "pid"), h.get(tidy(state, "x = 1"), "x")
		messy := tidy(`import builtins, kept, late
kept.name = kept.new = builtins.new = late.x = "b"
kept.seen["list"].append(1); kept.seen["set"].add(1); sys.path.append("/x"); del os.environ["PATH"]; os.chdir("/usr")`, "x = 2")
		messy.Environment = map[string]string{"TZ": "XYZ3"}
		h.want(messy, "pid", pid)
		if h.get(python(`r["pid"] = os.getpid()`), "pid") == pid {
			t.Error("a job that is not tidy got a used fork")
		}
		h.want(tidy(state, "x = 1"), "x", fresh)
		h.want(withFile(tidy(`r["x"] = os.path.getsize(task.file("f"))`, ""), "f", make([]byte, 99999)), "x", "99999")
		if left := h.leftovers(); len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
		h.want(tidy("", ""), "pid", pid)
	})
}

func TestForkWithATraceIsNotReused(t *testing.T) {
	needReusableForks(t)
	h := local(t)
	for _, code := range []string{
		`os.umask(0o123)`,
		`os.open("/etc/passwd", os.O_RDONLY)`,
		`import threading; threading.Thread(target=time.sleep, args=[99], daemon=True).start()`,
	} {
		if h.get(tidy(code, ""), "pid") == h.get(tidy("", ""), "pid") {
			t.Errorf("a fork was reused after %s", code)
		}
	}
}

func TestForkWhosePayloadAskedForItsIDIsNotReused(t *testing.T) {
	needReusableForks(t)
	h := local(t)
	pid := h.get(tidy("import tempfile; tempfile.mktemp()", ""), "pid") // the standard library may ask
	h.want(tidy("import late; r['x'] = late.pid", "import os; pid = os.getpid()"), "x", pid)
	if h.get(tidy("", ""), "pid") == pid {
		t.Error("two tasks could have given a backup the same name")
	}
}

func TestReusedForkEnds(t *testing.T) {
	needReusableForks(t)
	h := local(t)
	idle := func() (pid int) {
		_, _ = fmt.Sscan(h.get(tidy("", ""), "pid"), &pid)
		return pid
	}
	idle()
	wantFailure(t, h.run(with(tidy("time.sleep(99)", ""), func(j *record.Job) { j.Timeout = 0.2 })), record.Failed, "Timed out")

	pid := idle()
	_ = syscall.Kill(pid, syscall.SIGKILL)
	eventually(t, "the idle fork is reaped", func() bool { return syscall.Kill(pid, 0) != nil })

	pid = idle()
	_ = h.Close()
	eventually(t, "the idle fork ends with its interpreter", func() bool { return !isAlive(pid) })
}

func TestOnlyTidyJobsMeetPostponedModules(t *testing.T) {
	needReusableForks(t)
	h := local(t)
	job := python(`import uses; r["x"] = [type(uses.decimal).__name__, str(uses.decimal.Decimal("1.0")), uses.argparse.SUPPRESS]`)
	job.Payload = payloadOf(map[string]string{"uses.py": "import argparse, decimal\nargparse.SUPPRESS = 'patched'"})
	job.Payload.Preload, job.Payload.Tidy = []string{"uses"}, true
	h.want(job, "x", "['Postponed', '1.0', 'patched']")
	job.Payload.Tidy = false
	h.want(job, "x", "['module', '1.0', 'patched']")
}

func BenchmarkWarmTidyTask(b *testing.B) {
	h, job := local(b), tidy(`r["x"] = 1`, "")
	h.want(job, "x", "1")
	for b.Loop() {
		h.want(job, "x", "1")
	}
}
