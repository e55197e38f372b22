package daemon

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// rig is a daemon with an sshd to reach.
type rig struct {
	*testenv.Server
	t       *testing.T
	daemon  *Server
	socket  string
	stopped chan struct{}
	force   context.CancelFunc
}

func newRig(t *testing.T, options Options) *rig {
	r := &rig{Server: testenv.NewServer(t).Start(), t: t, stopped: make(chan struct{})}
	options.Socket = r.Path(cmp.Or(options.Socket, "run/socket"))
	var err error
	if r.daemon, err = Listen(options); err != nil {
		t.Fatal(err)
	}
	ctx, force := context.WithCancel(t.Context())
	r.socket, r.force = options.Socket, force
	go func() {
		defer close(r.stopped)
		if err := r.daemon.Serve(ctx); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { <-r.stopped })
	return r
}

func (r *rig) options() remote.Options {
	return remote.Options{Env: []string{"HOME=" + r.Dir, "PATH=" + os.Getenv("PATH")}, Dir: r.Dir, CacheDir: r.Path("cache")}
}

func (r *rig) dial(options remote.Options) remote.Executor {
	r.t.Helper()
	client, err := Dial(r.socket, options)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = client.Close() })
	return client
}

// job has relative paths, which only the client's directory makes right.
func (r *rig) job(command string) *record.Job {
	return &record.Job{Module: "raw", Shell: &record.Shell{Command: command}, Access: record.Access{Connection: record.Connection{
		Host: "127.0.0.1", Port: r.Port, User: r.User, PrivateKeyFile: "client", Timeout: 60,
		SSHCommonArgs: "-F none -o UserKnownHostsFile=known_hosts",
	}}}
}

// once runs one job as a client of its own.
func (r *rig) once(host string, job *record.Job) record.Outcome {
	client := r.dial(r.options())
	defer client.Close()
	return client.Run(r.t.Context(), host, job)
}

func (r *rig) wantLogins(n int, when string) {
	r.t.Helper()
	if got := r.Count("Accepted publickey"); got != n {
		r.t.Errorf("%s: %d logins, want %d", when, got, n)
	}
}

func (r *rig) status() Status {
	r.t.Helper()
	status, err := Query(r.socket)
	if err != nil {
		r.t.Fatal(err)
	}
	return status
}

func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	for giveUp := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			r.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// hold starts a job that runs until the file "go" is written.
func (r *rig) hold(ctx context.Context, client remote.Executor) <-chan record.Outcome {
	outcome := make(chan record.Outcome, 1)
	go func() {
		outcome <- client.Run(ctx, "held", r.job("cd; echo >>started; until test -e go || ! test -e started; do sleep 0.02; done; echo >>finished"))
	}()
	r.await("the job has started", func() bool { return r.Read("started") != "" })
	return outcome
}

func text(outcome record.Outcome) string {
	result, _ := value.AppendJSON(nil, outcome.Result)
	return string(outcome.Status) + " " + string(result)
}

func want(t *testing.T, outcome record.Outcome, part string) {
	t.Helper()
	if !strings.Contains(text(outcome), part) {
		t.Errorf("%s lacks %s", text(outcome), part)
	}
}

func TestResultsAreThoseOfARunner(t *testing.T) {
	r := newRig(t, Options{})
	module, stranger, slow := r.job(`echo '{"z": 1.0, "a": [123456789012345678901234567890, NaN]}'`), r.job("true"), r.job("sleep 600")
	module.Shell.JSON, stranger.Connection.PrivateKeyFile, slow.Timeout = true, r.Keygen("stranger"), 0.2
	unencodable := r.job("echo nan")
	unencodable.Args = value.DictOf("n", math.NaN())
	runner := remote.NewRunner(r.options())
	defer runner.Close()
	for part, job := range map[string]*record.Job{
		`"rc":3`: r.job(`printf 'a\377<\n'; echo err >&2; exit 3`), `"z":1.0`: module, "unreachable": stranger, "timedout": slow,
		"ff": r.job("printf '\xff' | od -An -tx1"), "nan": unencodable, "empty": r.job(""),
	} {
		direct := runner.Run(t.Context(), "web", job)
		if got := r.once("web", job); text(got) != text(direct) || got.Duration == 0 {
			t.Errorf("through the daemon: %s\ndirectly: %s", text(got), text(direct))
		}
		want(t, direct, part)
	}
}

func TestReuseNeedsTheSameHostCredentialsAndPolicy(t *testing.T) {
	r := newRig(t, Options{})
	r.Authorize(r.Keygen("second"))
	for range 2 {
		want(t, r.once("web", r.job("echo hi")), `"stdout":"hi`)
		r.wantLogins(1, "the same job")
	}
	r.once("db", r.job("true"))
	r.wantLogins(2, "another host")

	job := r.job("true")
	job.Connection.PrivateKeyFile = "second"
	r.once("web", job)
	r.wantLogins(3, "another key")

	job.Connection.User = "nobody-here"
	want(t, r.once("web", job), "permission denied")

	r.Write("known_hosts", "")
	job = r.job("true")
	job.Connection.HostKeyChecking = new(false)
	want(t, r.once("web", job), `"rc":0`)
	want(t, r.once("web", r.job("true")), "is unknown")
}

func TestAConnectionThatRecordedItsHostKeyIsReused(t *testing.T) {
	r := newRig(t, Options{})
	r.Write("known_hosts", "")
	job := r.job("true")
	job.Connection.SSHExtraArgs = "-o StrictHostKeyChecking=accept-new"
	for range 2 {
		client := r.dial(r.options())
		want(t, client.Run(t.Context(), "web", job), `"rc":0`)
		want(t, client.Run(t.Context(), "web", job), `"rc":0`)
	}
	r.wantLogins(1, "after two runs")
}

func TestResetDeadAndOldConnectionsAreMadeAnew(t *testing.T) {
	r := newRig(t, Options{})
	proxy, job := testenv.NewProxy(t, r.Addr), r.job("true")
	job.Connection.Port, job.Connection.SSHExtraArgs = proxy.Port, "-o HostKeyAlias="+r.Name()
	r.once("web", job)
	r.dial(r.options()).Reset("web")
	r.once("web", job)
	r.wantLogins(2, "after a reset")
	proxy.Cut()
	r.await("the cut is noticed", func() bool { return r.status().Connections == 0 })
	want(t, r.once("web", job), `"rc":0`)
	r.wantLogins(3, "after a cut")

	r = newRig(t, Options{Pool: remote.PoolOptions{MaxAge: time.Nanosecond}})
	for range 2 {
		want(t, r.once("web", r.job("true")), `"rc":0`)
	}
	r.wantLogins(2, "past the age")
}

func TestPromptsWarningsAndAgentAreTheClients(t *testing.T) {
	r := newRig(t, Options{})
	agent := r.StartAgent("client")
	r.Run("ssh-keygen", "-p", "-a", "1", "-N", "sesame", "-f", "client")
	job := r.job("true")
	job.Connection.SSHExtraArgs = "-X"
	want(t, r.once("web", job), "no terminal")

	var log bytes.Buffer
	options, asked := r.options(), 0
	options.Log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	options.Prompt = func(string, bool) (string, error) { asked++; return "sesame", nil }
	client := r.dial(options)
	for _, host := range []string{"web", "db"} {
		want(t, client.Run(t.Context(), host, job), `"rc":0`)
	}
	_ = client.Close()
	if asked != 1 || strings.Count(log.String(), "\n") != 1 || !strings.Contains(log.String(), "ForwardX11") {
		t.Errorf("asked %d times, and logged %q", asked, &log)
	}

	options = r.options()
	options.Env = append(options.Env, "SSH_AUTH_SOCK="+agent)
	want(t, r.dial(options).Run(t.Context(), "new", job), `"rc":0`)
	want(t, r.once("new", job), "no terminal")
}

func TestDrainFinishesRunningJobsAndHandsBackTheRest(t *testing.T) {
	r := newRig(t, Options{})
	client := r.dial(r.options())
	held := r.hold(t.Context(), client)
	r.daemon.Drain()
	want(t, client.Run(t.Context(), "web", r.job("cd; echo >>during")), `"rc":0`)
	if status := r.status(); status.Jobs != 1 || status.Connections != 1 || status.Clients != 1 {
		t.Errorf("while draining: %+v", status)
	}
	r.Write("go", "")
	want(t, <-held, `"rc":0`)
	<-r.stopped
	want(t, client.Run(t.Context(), "web", r.job("cd; echo >>after")), `"rc":0`)
	if got := r.Read("started") + r.Read("during") + r.Read("after"); got != "\n\n\n" {
		t.Errorf("the jobs did not run once each: %q", got)
	}
	if _, err := Dial(r.socket, r.options()); !errors.Is(err, ErrNotRunning) {
		t.Errorf("Dial gave %v", err)
	}
}

func TestCancellingEndsAJob(t *testing.T) {
	r := newRig(t, Options{})
	ctx, cancel := context.WithCancel(t.Context())
	held := r.hold(ctx, r.dial(r.options()))
	cancel()
	want(t, <-held, "interrupted")

	r.Write("started", "")
	held = r.hold(t.Context(), r.dial(r.options()))
	r.force()
	want(t, <-held, "outcome_unknown")
}

// stuckAtLogin starts a job beside a held one, on a host that never answers.
func (r *rig) stuckAtLogin(client remote.Executor) <-chan record.Outcome {
	job := r.job("true")
	job.Connection.SSHExtraArgs = "-o 'ProxyCommand sleep 600'"
	outcome := make(chan record.Outcome, 1)
	go func() { outcome <- client.Run(r.t.Context(), "slow", job) }()
	r.await("the daemon has both jobs", func() bool { return r.status().Jobs == 2 })
	return outcome
}

func TestALostClientsWaitingJobsAreDropped(t *testing.T) {
	r := newRig(t, Options{})
	client := r.dial(r.options())
	held := r.hold(t.Context(), client)
	r.stuckAtLogin(client)
	_ = client.Close()
	<-held
	r.await("the waiting job is dropped", func() bool { return r.status().Jobs == 1 })
	r.Write("go", "")
	r.await("the running job has finished", func() bool { return r.Read("finished") != "" })
}

func TestAbandoningStopsLoginsButNotRunningJobs(t *testing.T) {
	r := newRig(t, Options{})
	options, abandon := r.options(), make(chan struct{})
	options.Abandon = abandon
	client := r.dial(options)
	held := r.hold(t.Context(), client)
	stuck := r.stuckAtLogin(client)
	close(abandon)
	want(t, <-stuck, `"not_run":true`)
	want(t, client.Run(t.Context(), "held", r.job("true")), `"not_run":true`)
	r.Write("go", "")
	want(t, <-held, `"rc":0`)
}

func TestIdleTimeoutWaitsForClientsButNotForQueries(t *testing.T) {
	r := newRig(t, Options{IdleTimeout: time.Second})
	client := r.dial(r.options())
	time.Sleep(1200 * time.Millisecond)
	r.status()
	_ = client.Close()
	r.await("the daemon has left", func() bool { _, err := Query(r.socket); return errors.Is(err, ErrNotRunning) })
}

func TestTheSocketIsPrivateAndSingle(t *testing.T) {
	r := newRig(t, Options{Socket: "run/" + strings.Repeat("deep/", map[bool]int{true: 30}[runtime.GOOS == "linux"]) + "socket"})
	for path, mode := range map[string]os.FileMode{r.socket: 0o600, filepath.Dir(r.socket): 0o700} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != mode {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
	precious := r.Write("precious", strings.Repeat("work\n", 20))
	for problem, options := range map[string]Options{
		"already running": {Socket: r.socket, PIDFile: r.Path("other.pid")},
		"is not a socket": {Socket: precious},
		"not a pid file":  {Socket: r.Path("other"), PIDFile: precious},
	} {
		if _, err := Listen(options); err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("want %q, got %v", problem, err)
		}
	}
	if len(r.Read("precious")) != 100 || r.Read("other.pid") != "" || r.status().PID != os.Getpid() {
		t.Error("a failed start did harm")
	}
}

func TestJunkOnTheSocketIsHarmless(t *testing.T) {
	r := newRig(t, Options{})
	hello := `{"kind":"hello","options":{"env":[],"dir":"/"}}`
	for _, junk := range []string{"", "GET / HTTP/1.0\n", `{"kind":"hello"}`, hello + `{"kind":"run"}{"kind":"cancel","id":7}{"kind":"done","id":7}null[`} {
		conn, err := connect(r.socket)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = conn.Write([]byte(junk))
		_ = conn.CloseWrite()
		_, _ = io.Copy(io.Discard, conn)
		_ = conn.Close()
	}
	want(t, r.once("web", r.job("true")), `"rc":0`)
}

func TestAnotherVersionIsNotUsed(t *testing.T) {
	socket := filepath.Join(testenv.TempDir(t), "socket")
	listener, err := bind(socket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.AcceptUnix(); err == nil {
			defer conn.Close()
			p := newPeer(conn)
			_, _ = p.receive()
			_ = p.send(&message{Kind: kindStatus, Status: &Status{Version: "v0.0.1"}})
		}
	}()
	if _, err := Dial(socket, remote.Options{}); err == nil || !strings.Contains(err.Error(), "is version v0.0.1") {
		t.Errorf("Dial gave %v", err)
	}
}
