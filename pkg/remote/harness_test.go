package remote_test

import (
	"archive/zip"
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// probe is an entry point that runs the Python in its job's arguments. That may fill in the dict r.
const probe = `
import json, os, subprocess, sys, time
def main(task):
    scope = dict(globals(), task=task, r={})
    exec(task.job["args"]["code"], scope)
    print(json.dumps(scope["r"]))
`

// payloadOf zips the probe and further files.
func payloadOf(files map[string]string) *record.Payload {
	all := map[string]string{"probe.py": probe}
	maps.Copy(all, files)
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		member, _ := writer.Create(name)
		_, _ = member.Write([]byte(all[name]))
	}
	_ = writer.Close()
	return &record.Payload{Digest: cache.Digest(archive.Bytes()), Data: archive.Bytes(), Entry: "probe", Preload: []string{"probe"}}
}

func python(code string) *record.Job {
	return &record.Job{Args: value.DictOf("code", code), Payload: payloadOf(nil)}
}

func shell(command string) *record.Job {
	return &record.Job{Shell: &record.Shell{Command: command}}
}

func with(job *record.Job, change func(*record.Job)) *record.Job {
	change(job)
	return job
}

func withFile(job *record.Job, name string, data []byte) *record.Job {
	job.Files = append(job.Files, record.File{Name: name, Digest: cache.Digest(data), Size: int64(len(data)), Data: data})
	return job
}

// everyKind returns a command as a bare shell job, a scripted one and a payload.
func everyKind(command string) map[string]*record.Job {
	return map[string]*record.Job{
		"bare":    shell(command),
		"script":  withFile(shell(command), "unused", nil),
		"payload": python("r['rc'] = subprocess.call(" + strconv.Quote(command) + ", shell=True)"),
	}
}

// target is a host under test, with a Runner of its own.
type target struct {
	*remote.Runner
	t      testing.TB
	home   string
	access record.Access
	server *testenv.Server
}

func hostPython(t testing.TB) string {
	if _, err := os.Stat("/usr/bin/python3"); err == nil {
		return "/usr/bin/python3" // any user can run this one
	}
	return testenv.Need(t, "python3")
}

func newTarget(t testing.TB, home string, options remote.Options) *target {
	options.Env = append([]string{"HOME=" + home, "PATH=/usr/bin:/bin:/usr/sbin:/sbin"}, options.Env...)
	options.Dir, options.CacheDir = home, filepath.Join(home, "payloads")
	h := &target{Runner: remote.NewRunner(options), t: t, home: home}
	h.access.Connection = record.Connection{Type: "local", Python: hostPython(t)}
	t.Cleanup(func() { _ = h.Close() })
	return h
}

func local(t testing.TB) *target {
	return newTarget(t, testenv.TempDir(t), remote.Options{})
}

func overSSH(t testing.TB, config ...string) *target {
	return behind(t, testenv.NewServer(t).Start(config...), remote.Options{})
}

func behind(t testing.TB, server *testenv.Server, options remote.Options) *target {
	h := newTarget(t, server.Dir, options)
	h.server = server
	h.access.Connection = record.Connection{
		Host: "127.0.0.1", Port: server.Port, User: server.User, PrivateKeyFile: server.Path("client"), Timeout: 60,
		SSHArgs: "-F /dev/null -o UserKnownHostsFile=" + server.Path("known_hosts"), Python: hostPython(t),
	}
	return h
}

// withLogin returns a host on which a sh script stands between sshd and each command.
func withLogin(t testing.TB, script string) *target {
	server := testenv.NewServer(t)
	return behind(t, server.Start("ForceCommand exec /bin/sh "+server.Write("login", script)), remote.Options{})
}

// proxied puts a proxy between the runner and the host.
func (h *target) proxied() *testenv.Proxy {
	proxy := testenv.NewProxy(h.t, h.server.Addr)
	h.reroute(proxy.Port)
	return proxy
}

func (h *target) reroute(port int) {
	h.server.Write("known_hosts", "[127.0.0.1]:"+strconv.Itoa(port)+" "+h.server.Read("host_ed25519.pub"))
	h.access.Connection.Port = port
}

func eachLink(t *testing.T, test func(*testing.T, *target)) {
	t.Parallel()
	t.Run("local", func(t *testing.T) { test(t, local(t)) })
	t.Run("ssh", func(t *testing.T) { test(t, overSSH(t)) })
}

func (h *target) job(job *record.Job) *record.Job {
	complete := *job
	complete.Access = job.Or(h.access)
	return &complete
}

func (h *target) run(job *record.Job) record.Outcome {
	return h.Run(h.t.Context(), "web", h.job(job))
}

// get runs a job that must succeed, and returns one field of its result as Python prints it.
func (h *target) get(job *record.Job, field string) string {
	h.t.Helper()
	outcome := h.run(job)
	v, present := outcome.Result.Get(field)
	if outcome.Status.IsFailure() || !present {
		h.t.Fatalf("want a success with %q, got %.2000s", field, value.Repr(outcome.Result))
	}
	return value.Str(v)
}

func (h *target) want(job *record.Job, field, want string) {
	h.t.Helper()
	if got := h.get(job, field); got != want {
		h.t.Errorf("%s is %.500q, want %.500q", field, got, want)
	}
}

func wantFailure(t testing.TB, outcome record.Outcome, status record.Status, message string) {
	t.Helper()
	if outcome.Status != status || !strings.Contains(value.Field[string](outcome.Result, "msg"), message) {
		t.Errorf("want %s with %q, got %s: %.2000s", status, message, outcome.Status, value.Repr(outcome.Result))
	}
}

func (h *target) path(name string) string {
	return filepath.Join(h.home, name)
}

func (h *target) read(name string) string {
	data, _ := os.ReadFile(h.path(name))
	return string(data)
}

func (h *target) write(name, text string) string {
	h.t.Helper()
	_ = os.MkdirAll(filepath.Dir(h.path(name)), 0o755)
	if err := os.WriteFile(h.path(name), []byte(text), 0o755); err != nil {
		h.t.Fatal(err)
	}
	return h.path(name)
}

// pid waits for a process to write its id to a file, and sees to it that the process ends with the test.
func (h *target) pid(name string) (pid int) {
	h.t.Helper()
	eventually(h.t, name+" to be written", func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(h.read(name)))
		return pid > 0
	})
	h.t.Cleanup(func() {
		if isAlive(pid) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
	return pid
}

func (h *target) leftovers() []string {
	found, _ := filepath.Glob(h.path(".ansible/tmp/*"))
	return found
}

func isAlive(pid int) bool {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(status), ") Z ")
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func inBackground(run func() record.Outcome) <-chan record.Outcome {
	outcome := make(chan record.Outcome, 1)
	go func() { outcome <- run() }()
	return outcome
}
