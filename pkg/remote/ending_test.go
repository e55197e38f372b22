package remote_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// sleeper is a command whose grandchild writes its id to a file, and stays.
func (h *target) sleeper(name string) string {
	return "sh -c 'echo $$ >" + h.path(name) + "; exec sleep 600'; true"
}

func (h *target) wantEnded(name string) {
	h.t.Helper()
	pid := h.pid(name)
	eventually(h.t, name+" to end", func() bool { return !isAlive(pid) })
}

// wantCancelled cancels a sleeper once it runs.
func (h *target) wantCancelled(job *record.Job, name string) {
	h.t.Helper()
	ctx, cancel := context.WithCancel(h.t.Context())
	outcome := inBackground(func() record.Outcome { return h.Run(ctx, "web", h.job(job)) })
	h.pid(name)
	cancel()
	wantFailure(h.t, <-outcome, record.Failed, "outcome is unknown")
	h.wantEnded(name)
	wantFailure(h.t, h.Run(ctx, "web", h.job(job)), record.Failed, "not run")
}

func TestTimeoutEndsTheProcessGroup(t *testing.T) {
	eachLink(t, func(t *testing.T, h *target) {
		for kind := range everyKind("") {
			job := everyKind(h.sleeper(kind))[kind]
			for job.Timeout = 0.5; h.read(kind) == ""; job.Timeout *= 2 { // a busy machine may not get that far
				outcome := h.run(job)
				if wantFailure(t, outcome, record.Failed, "Timed out after"); !outcome.Result.Has("timedout") {
					t.Fatalf("%s: got %s", kind, value.Repr(outcome.Result))
				}
			}
			h.wantEnded(kind)
		}
		if left := h.leftovers(); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
}

func TestCancellingEndsOnlyThatJob(t *testing.T) {
	eachLink(t, func(_ *testing.T, h *target) {
		pid := h.get(agentPID(), "pid")
		for kind := range everyKind("") {
			h.wantCancelled(everyKind(h.sleeper(kind))[kind], kind)
		}
		h.want(agentPID(), "pid", pid)
	})
}

func TestEndlessOutputIsCutOff(t *testing.T) {
	eachLink(t, func(t *testing.T, h *target) {
		for kind := range everyKind("") {
			job := everyKind("sh -c 'echo $$ >" + h.path(kind) + "; exec yes'")[kind]
			wantFailure(t, h.run(job), record.Failed, "limit of 32 MiB")
			h.wantEnded(kind)
		}
	})
}

func TestDaemonThatInheritsStdoutLives(t *testing.T) {
	eachLink(t, func(t *testing.T, h *target) {
		for kind := range everyKind("") {
			h.want(everyKind("sleep 600 & echo $! >" + h.path(kind))[kind], "rc", "0")
		}
		talker := "(until [ -e go ]; do sleep 0.05; done; echo late && echo $$ >spoke) &"
		h.want(everyKind("cd " + h.home + "; " + talker)["payload"], "rc", "0")
		agent, _ := strconv.Atoi(h.get(agentPID(), "pid"))
		_ = h.Close()
		eventually(t, "the interpreter to exit", func() bool { return !isAlive(agent) })
		h.write("go", "")
		eventually(t, "the daemon to survive a write", func() bool { return h.read("spoke") != "" })
		for kind := range everyKind("") {
			if !isAlive(h.pid(kind)) {
				t.Errorf("the daemon of the %s job has died", kind)
			}
		}
	})
}

func TestOutputMayTrailTheExitOnASlowLink(t *testing.T) {
	t.Parallel()
	h := overSSH(t)
	proxy := h.proxied()
	h.want(shell("true"), "rc", "0")
	proxy.SetDelay(2 * time.Second)
	h.want(shell("(sleep 1.2; echo late) &"), "stdout", "late\n")
}

func TestOutputThatIsCutAfterTheExitIsNotWhole(t *testing.T) {
	t.Parallel()
	h := overSSH(t)
	proxy := h.proxied()
	for _, kind := range []string{"script", "bare", "module"} {
		// The command exits at once. Its child says when sshd has long sent the status, and goes on printing.
		talker := "cd " + h.home + "; (n=0; while echo {}; do sleep 0.05; [ $((n += 1)) = 10 ] && echo $$ >" + kind + "; done) &"
		job := everyKind(talker)[kind]
		if kind == "module" {
			job = with(shell(talker), func(j *record.Job) { j.Shell.JSON = true })
		}
		outcome := inBackground(func() record.Outcome { return h.run(job) })
		h.pid(kind)
		proxy.Cut()
		result := (<-outcome).Result
		if !result.Has("outcome_unknown") && (kind == "module" || !result.Has("warnings")) {
			t.Errorf("%s: got %s", kind, value.Repr(result))
		}
	}
	for range 20 {
		if result := h.run(shell("seq 20000")).Result; result.Has("warnings") {
			t.Fatal("whole output got a warning")
		}
	}
}

func TestJobOutlivesItsController(t *testing.T) {
	t.Parallel()
	h := overSSH(t)
	proxy := h.proxied()
	agent, _ := strconv.Atoi(h.get(agentPID(), "pid"))
	for _, kind := range []string{"payload", "script", "bare"} {
		job := everyKind("cd " + h.home + "; echo $$ >" + kind + "; until [ -e go ]; do sleep 0.05; done; echo once >>" + kind + ".log")[kind]
		if kind == "payload" {
			job.Args.Set("code", "task.tmpdir(); "+value.Field[string](job.Args, "code"))
		}
		outcome := inBackground(func() record.Outcome { return h.run(job) })
		h.pid(kind)
		proxy.Cut()
		wantFailure(t, <-outcome, record.Unreachable, "outcome is unknown")
	}
	h.write("go", "")
	eventually(t, "each job to finish once, and the host to clean up", func() bool {
		return h.read("payload.log")+h.read("script.log")+h.read("bare.log") == "once\nonce\nonce\n" &&
			len(h.leftovers()) == 0 && !isAlive(agent)
	})
}

func TestKeepalivesEndAJobOnADeadLink(t *testing.T) {
	t.Parallel()
	h := overSSH(t)
	proxy := h.proxied()
	h.access.Connection.SSHExtraArgs = "-o ServerAliveInterval=1 -o ServerAliveCountMax=3"
	outcome := inBackground(func() record.Outcome { return h.run(everyKind(h.sleeper("pid"))["payload"]) })
	h.pid("pid")
	proxy.Freeze()
	wantFailure(t, <-outcome, record.Unreachable, "outcome is unknown")
}
