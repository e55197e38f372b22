package remote_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func (h *target) wantLogins(want int) {
	h.t.Helper()
	if got := h.server.Count("Accepted publickey"); got != want {
		h.t.Errorf("%d logins, want %d", got, want)
	}
}

func TestEachHostHasOneConnection(t *testing.T) {
	t.Parallel()
	h := overSSH(t)
	for _, job := range everyKind("true") {
		h.want(job, "rc", "0")
	}
	h.wantLogins(1)
	h.Run(t.Context(), "db", h.job(shell("true")))
	h.wantLogins(2)
	h.Run(t.Context(), "cache", h.job(with(shell("true"), func(j *record.Job) { j.Delegate = "db" })))
	h.wantLogins(2)
	h.Reset("web")
	h.want(shell("true"), "rc", "0")
	h.wantLogins(3)
}

func TestPoolIsBoundedAndOutlivesItsRunners(t *testing.T) {
	t.Parallel()
	server, pool := testenv.NewServer(t).Start(), remote.NewPool(remote.PoolOptions{MaxIdle: 2})
	defer pool.Close()
	for _, host := range []string{"a", "b", "c", "d", "c", "d"} {
		h := behind(t, server, remote.Options{Pool: pool})
		h.Run(t.Context(), host, h.job(shell("true")))
		_ = h.Close()
	}
	if logins := server.Count("Accepted publickey"); pool.Len() != 2 || logins != 4 {
		t.Errorf("%d connections after %d logins", pool.Len(), logins)
	}
}

func TestLaterRunLogsInAnewOnlyAfterAChange(t *testing.T) {
	t.Parallel()
	for kind, job := range everyKind("true") {
		changed := withAccounts(t, sudoWithout)
		for logins, h := range map[int]*target{1: overSSH(t), 2: changed} {
			pool := remote.NewPool(remote.PoolOptions{})
			first, later := behind(t, h.server, remote.Options{Pool: pool}), behind(t, h.server, remote.Options{Pool: pool})
			first.get(agentPID(), "pid")
			changed.write("etc/passwd", changed.read("etc/passwd")+kind+":x:4003:4003::/:/bin/sh\n")
			later.want(job, "rc", "0")
			later.wantLogins(logins)
			_ = pool.Close()
		}
	}
}

func TestOldConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	pool := remote.NewPool(remote.PoolOptions{MaxAge: time.Nanosecond})
	defer pool.Close()
	h := behind(t, testenv.NewServer(t).Start(), remote.Options{Pool: pool})
	h.want(shell("true"), "rc", "0")
	h.want(shell("true"), "rc", "0")
	h.wantLogins(2)
}

func TestStalledReaderLosesNoConnection(t *testing.T) {
	t.Parallel()
	h := overSSH(t, "ClientAliveInterval 1", "ClientAliveCountMax 3")
	job := &record.Record{Host: "web", Job: h.job(shell("true"))}
	stall := sync.OnceFunc(func() { time.Sleep(6 * time.Second) })
	_ = remote.Schedule{}.Run(t.Context(), h, streamOf(job, job), func(r *record.Record) error {
		if stall(); r.Status != record.Changed {
			t.Errorf("got %s", value.Repr(r.Result))
		}
		return nil
	})
	h.wantLogins(1)
}

func TestRefusedLoginIsUnreachable(t *testing.T) {
	t.Parallel()
	h := overSSH(t)
	h.server.Write("authorized_keys", "")
	if outcome := h.run(shell("true")); outcome.Status != record.Unreachable || outcome.Result.Has("outcome_unknown") {
		t.Errorf("got %s", value.Repr(outcome.Result))
	}
}

func TestServerWithOneSession(t *testing.T) {
	t.Parallel()
	h := overSSH(t, "MaxSessions 1")
	for _, kind := range []string{"payload", "bare", "script", "payload"} {
		h.want(everyKind("true")[kind], "rc", "0")
	}
}

func TestNoisyAndUnusualLoginShells(t *testing.T) {
	for _, name := range []string{"bash", "tcsh", "fish"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := withLogin(t, `export SHELL=`+testenv.Need(t, name)+`
				printf '{"noise": 1}\nPassword: '; printf 'warning\nPassword: ' >&2; exec $SHELL -c "$SSH_ORIGINAL_COMMAND"`)
			h.access.Connection.Python = ""
			const awkward = "a'b\"c\\d!e$f`g\nh"
			job := python(`r["x"] = os.environ["A"] + os.environ["PYTHON_A"]`)
			job.Environment = map[string]string{"A": awkward, "PYTHON_A": ` \$! `}
			h.want(job, "x", awkward+` \$! `)
			job = with(shell(`printenv A`), func(j *record.Job) { j.Environment = map[string]string{"A": awkward} })
			h.want(job, "stdout", awkward+"\n")
			h.want(job, "stderr", "")
		})
	}
}

func TestOtherProgramsAsSh(t *testing.T) {
	needNamespace(t)
	for _, name := range []string{"bash", "busybox"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program, err := exec.LookPath(name)
			if err != nil {
				t.Skip(err)
			}
			h := withLogin(t, `exec unshare -m sh -c 'mount --bind `+program+` /bin/sh && eval "$SSH_ORIGINAL_COMMAND"'`)
			h.access.Connection.Python = ""
			h.want(python(`r["x"] = 1`), "x", "1")
			h.want(withFile(shell(`cat "$FLEETPIPE_FILES"/f`), "f", noise(99999)), "stdout", string(noise(99999)))
			h.wantCancelled(withFile(shell(h.sleeper("pid")), "f", nil), "pid")
		})
	}
}

func TestHostileHost(t *testing.T) {
	t.Parallel()
	const greet = `echo fleetpipe-agent 3.12; `
	for script, message := range map[string]string{
		`yes`: "limit of 1 MiB",
		greet + `printf '1\0\0\0\1\377\377\377\377'; cat >/dev/null`:                         "unintelligible",
		greet + `while printf '?\0\0\0\1\0\0\0\0'; do sleep 0.05; done`:                      "unintelligible",
		greet + `while printf 'W\0\0\0\1\0\0\0\4/etcX\0\0\0\2\0\0\0\0'; do sleep 0.05; done`: "not part of its job",
	} {
		wantFailure(t, withLogin(t, script).run(python("")), record.Failed, message)
	}
}

// countingRelay is a proxy that counts how often the client speaks after the server has.
func countingRelay(t *testing.T, target string) (port int, turns *atomic.Int64) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	turns = &atomic.Int64{}
	var clientSpokeLast atomic.Bool
	relay := func(to io.WriteCloser, from io.Reader, isClient bool) {
		defer to.Close()
		buffer := make([]byte, 1<<16)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			if !clientSpokeLast.Swap(isClient) && isClient {
				turns.Add(1)
			}
			_, _ = to.Write(buffer[:n])
		}
	}
	go func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		if server, err := net.Dial("tcp", target); err == nil {
			go relay(server, client, true)
			relay(client, server, false)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port, turns
}

func TestWarmTaskCostsOneRoundTrip(t *testing.T) {
	h := overSSH(t)
	port, turns := countingRelay(t, h.server.Addr)
	h.reroute(port)
	h.get(agentPID(), "pid")
	// Flow control and keepalives add a turn now and then, so the best of a few tries counts.
	fewest := func(size int) int64 {
		best := int64(1 << 30)
		for i := range 5 {
			job := withFile(python(`import new; r["x"] = os.path.getsize(task.file("f"))`), "f", noise(size))
			job.Payload = payloadOf(map[string]string{"new.py": fmt.Sprint(i, "+", size)})
			turns.Store(0)
			h.want(job, "x", fmt.Sprint(size))
			best = min(best, turns.Load())
		}
		return best
	}
	if small, large := fewest(5000), fewest(70000); small != 1 || large < 2 {
		t.Errorf("%d round trips with a new module and a small file, and %d with a large one", small, large)
	}
}

func TestRandomCutsGiveOneTruthfulResultPerJob(t *testing.T) {
	h := overSSH(t)
	proxy := h.proxied()
	var records []*record.Record
	for i := range 120 {
		job := everyKind(fmt.Sprintf("echo '<%d>' >>%s", i, h.path("ran")))[[]string{"bare", "script", "payload"}[i/8%3]]
		job.Task = fmt.Sprintf("<%d>", i)
		records = append(records, &record.Record{Host: fmt.Sprint("h", i%8), Job: h.job(job)})
	}
	var mu sync.Mutex
	random, results := rand.New(rand.NewPCG(1, 2)), map[string][]record.Outcome{}
	err := remote.Schedule{Forks: 8, KeepGoing: true}.Run(t.Context(), h, streamOf(records...), func(r *record.Record) error {
		mu.Lock()
		defer mu.Unlock()
		if results[r.Task] = append(results[r.Task], r.Outcome); random.IntN(3) == 0 {
			proxy.CutOne(random.IntN(8))
		}
		return nil
	})
	if err != nil || len(results) != len(records) || proxy.Accepted() <= 8 {
		t.Fatalf("%d results over %d connections: %v", len(results), proxy.Accepted(), err)
	}
	for task, outcomes := range results {
		runs, outcome := strings.Count(h.read("ran"), task), outcomes[0]
		isTrue := runs == 1 && !outcome.Status.IsFailure() || runs == 0 && outcome.Status == record.Unreachable ||
			runs == 1 && outcome.Status == record.Unreachable && outcome.Result.Has("outcome_unknown")
		if len(outcomes) != 1 || !isTrue {
			t.Errorf("%s ran %d times, with %d results: %s", task, runs, len(outcomes), value.Repr(outcome.Result))
		}
	}
	eventually(t, "the hosts to clean up", func() bool { return len(h.leftovers()) == 0 })
}

func TestFewDescriptorsLowerConcurrency(t *testing.T) {
	if os.Getenv("FLEETPIPE_TEST_LIMITED") == "" { // the limit is the whole process's
		again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), "FLEETPIPE_TEST_LIMITED=1")
		if out, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	near, far := local(t), overSSH(t)
	large := withFile(shell(""), "f", noise(100000)).Files[0]
	large.Path, large.Data = far.write("large", string(large.Data)), nil
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	defer func(old syscall.Rlimit) { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &old) }(limit)
	if limit.Cur = 28; syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		t.Fatal("cannot lower the limit")
	}
	for _, h := range []*target{near, far} {
		var group sync.WaitGroup
		for i := range 40 {
			job := shell("sleep 0.2")
			if h == near && i%2 == 0 {
				job = python("time.sleep(0.2)")
			} else if i%2 == 0 { // this file is opened while the connections hold their descriptors
				job = with(python(`task.file("f")`), func(job *record.Job) { job.Files = []record.File{large} })
			}
			group.Go(func() {
				if outcome := h.Run(t.Context(), fmt.Sprint("h", i), h.job(job)); outcome.Status.IsFailure() {
					t.Errorf("got %s", value.Repr(outcome.Result))
				}
			})
		}
		group.Wait()
	}
}
