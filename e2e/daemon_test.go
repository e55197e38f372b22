package e2e

import (
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
)

// daemonShell is a shell that can start daemons, and stops them.
type daemonShell struct{ *shell }

func (s daemonShell) startDaemon(flags string) (pid int) {
	s.t.Helper()
	s.output("remote-exec --daemon " + flags)
	pid, err := strconv.Atoi(strings.TrimSpace(s.output("remote-exec --status --jq .pid " + flags)))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { s.run("touch go; remote-exec --stop " + flags) })
	return pid
}

func (s daemonShell) until(condition string) {
	s.t.Helper()
	for giveUp := time.Now().Add(time.Minute); s.run(condition).status != 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(giveUp) {
			s.t.Fatalf("gave up waiting for: %s", condition)
		}
	}
}

func (s daemonShell) gives(line string, status int, parts ...string) {
	s.t.Helper()
	done := s.run(line)
	for _, part := range parts {
		if !strings.Contains(done.stdout+done.stderr, part) {
			s.t.Errorf("%s: no %q in %+v", line, part, done)
		}
	}
	if done.status != status {
		s.t.Errorf("%s: want exit %d, got %+v", line, status, done)
	}
}

// holdFirst starts a run, one host at a time, whose first job lasts until the file "go" is made.
func (s daemonShell) holdFirst(fleet *testenv.Hosts) (wait func()) {
	s.t.Helper()
	s.write("job", "cd "+s.dir+"; echo $FLEET_HOST >>started; until test -e go || ! test -e job; do sleep 0.02; done; echo $FLEET_HOST >>finished")
	s.output("inv-parse -i " + fleet.Inventory + " | payload-build -m shell -a 'sh " + s.dir + "/job' >jobs")
	run := s.command("echo $$ >client; exec remote-exec -f 1 <jobs >results 2>messages")
	if err := run.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.until("test -s started")
	return func() { _ = run.Wait() }
}

func TestDaemonSecondPipelineMakesNoLogin(t *testing.T) {
	fleet, sh := testenv.Fleet(t, 50), daemonShell{newShell(t)}
	sh.startDaemon("")
	ping := "inv-parse -i " + fleet.Inventory + " | payload-build -m ping | remote-exec -T 120 --jq .result.ping"
	for round := range 2 {
		if n := strings.Count(sh.output(ping), "pong"); n != 50 || fleet.Logins() != 50 {
			t.Fatalf("round %d: %d answers, %d logins", round, n, fleet.Logins())
		}
	}
	sh.gives("remote-exec --status", 0, `"connections":50`)
	sh.output("inv-parse -i " + fleet.Inventory + " -l h001 | payload-build -m ping | remote-exec --no-daemon")
	if fleet.Logins() != 51 {
		t.Errorf("--no-daemon: %d logins", fleet.Logins())
	}
}

func TestDaemonServesPlayRun(t *testing.T) {
	fleet, sh := testenv.Fleet(t, 2), daemonShell{newShell(t)}
	sh.startDaemon("")
	sh.write("site.yml", "- {hosts: all, gather_facts: false, tasks: [ping: {}]}")
	sh.write("reset.yml", "- {hosts: all, gather_facts: false, tasks: [meta: reset_connection, ping: {}]}")
	for _, step := range []struct {
		arguments string
		logins    int
	}{{"site.yml", 2}, {"site.yml", 2}, {"reset.yml", 4}, {"site.yml --no-daemon", 6}} {
		sh.gives("inv-parse -i "+fleet.Inventory+" | play-run "+step.arguments, 0, "pong")
		if fleet.Logins() != step.logins {
			t.Errorf("%s: %d logins, want %d", step.arguments, fleet.Logins(), step.logins)
		}
	}
}

func TestDaemonChangesNoResultOrExitStatus(t *testing.T) {
	fleet, sh := testenv.Fleet(t, 1), daemonShell{newShell(t)}
	sh.startDaemon("")
	sh.write("sub/mark", "")
	for task, status := range map[string]int{
		"-m ping": 0,
		"-m shell -a 'echo é; echo no >&2; exit 3'":                              2,
		"-m ping -e ansible_user=nobody-here":                                    4,
		"-m shell -a 'test -e mark -a $CALLER = me' -e ansible_connection=local": 0,
	} {
		line := "cd sub; export CALLER=me; inv-parse -i " + fleet.Inventory + " | payload-build " + task +
			" | remote-exec --jq 'del(.started_at, .duration_ms, .result.start, .result.end, .result.delta)'"
		if with, without := sh.run(line), sh.run(line+" --no-daemon"); with != without || with.status != status {
			t.Errorf("%s\nwith the daemon: %+v\nwithout: %+v", task, with, without)
		}
	}
}

func TestDaemonNoticesAReplacedPython(t *testing.T) {
	fleet, sh := testenv.Fleet(t, 1), daemonShell{newShell(t)}
	sh.startDaemon("")
	sh.write("library/parent.py", "import os\nfrom ansible.module_utils.basic import AnsibleModule\nAnsibleModule({}).exit_json(pid=os.getppid())\n")
	const install = "cp /usr/bin/python3 new && mv new python3"
	ask := "inv-parse -i " + fleet.Inventory + " | payload-build -M library -m parent -e ansible_python_interpreter=$PWD/python3 | remote-exec --jq .result.pid"
	sh.output(install)
	first, second := sh.output(ask), sh.output(ask)
	sh.output(install)
	if third := sh.output(ask); first != second || second == third {
		t.Errorf("the interpreters were %q, %q, and then %q", first, second, third)
	}
}

func TestDaemonLifeCycle(t *testing.T) {
	sh := daemonShell{newShell(t)}
	sh.write("project/fleetpipe.yml", "socket: s\npid-file: pid\n")
	sh.write("project/pid", "1\n") // stale, though there is such a process
	const flags = "--project-dir project"
	sh.gives("remote-exec --status "+flags, 1, `"running":false`, "no daemon is running")
	sh.gives("remote-exec --stop "+flags, 0, "no daemon is running")
	sh.gives("remote-exec --daemon --stop", 1, "exclude each other")

	crashed := sh.startDaemon(flags + " 7>&1") // it would hang if the daemon kept that descriptor
	sh.gives("cat project/pid", 0, strconv.Itoa(crashed))
	if session, _ := unix.Getsid(crashed); session != crashed {
		t.Errorf("process %d is in session %d", crashed, session)
	}
	sh.gives("remote-exec --daemon "+flags, 1, fmt.Sprint("already running as process ", crashed))
	sh.gives("remote-exec --daemon --socket other "+flags, 1, "already running")

	_ = syscall.Kill(crashed, syscall.SIGKILL)
	sh.until("! remote-exec --status " + flags)
	sh.startDaemon(flags + " --log-file log")
	sh.gives("remote-exec --stop "+flags+" && ls project | xargs && cat project/log", 0, "fleetpipe.yml log\n", "listening at", "stopped")

	sh.output("remote-exec --daemon --idle-timeout 0.2")
	sh.until("! remote-exec --status")
}

func TestDaemonInTheForegroundDrainsOnSIGTERM(t *testing.T) {
	fleet, sh := testenv.Fleet(t, 2), daemonShell{newShell(t)}
	manager, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: filepath.Join(sh.dir, "notify")})
	if err != nil {
		t.Fatal(err)
	}
	defer manager.Close()
	daemon := sh.command("NOTIFY_SOCKET=$PWD/notify exec remote-exec --daemon --foreground --log-file log")
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	defer daemon.Process.Kill() //nolint:errcheck // it has ended unless the test failed
	_ = manager.SetDeadline(time.Now().Add(time.Minute))
	said := make([]byte, len("READY=1"))
	if _, err := manager.Read(said); string(said) != "READY=1" {
		t.Fatalf("the service manager heard %q, %v", said, err)
	}
	wait := sh.holdFirst(fleet)
	_ = daemon.Process.Signal(syscall.SIGTERM)
	sh.until("grep 'draining; 1 job' log")
	sh.write("go", "")
	wait()
	if err := daemon.Wait(); err != nil {
		t.Error(err)
	}
	sh.gives(`xargs <finished; grep -c '"status":"changed"' results; test ! -s messages`, 0, "h001 h002\n2\n")
}

func TestDaemonThatDiesLeavesTruthfulResults(t *testing.T) {
	fleet, sh := testenv.Fleet(t, 2), daemonShell{newShell(t)}
	pid := sh.startDaemon("")
	wait := sh.holdFirst(fleet)
	_ = syscall.Kill(pid, syscall.SIGKILL)
	sh.until("grep h002 started")
	sh.write("go", "")
	wait()
	sh.gives("xargs <started; wc -l <results | xargs; cat messages", 0, "h001 h002\n2\n", "lost the daemon")
	sh.gives("grep h001 results", 0, `"status":"failed"`, `"outcome_unknown":true`)
	sh.gives("grep h002 results", 0, `"status":"changed"`)
}

func TestDaemonOutlivesAKilledClient(t *testing.T) {
	fleet, sh := testenv.Fleet(t, 2), daemonShell{newShell(t)}
	sh.startDaemon("")
	wait := sh.holdFirst(fleet)
	sh.output("kill -KILL $(cat client)")
	wait()
	sh.write("go", "")
	sh.until(`remote-exec --status | grep '"clients":0,"jobs":0'`)
	sh.gives("cat started finished | xargs", 0, "h001 h001\n")
}

func TestDaemonRunAs(t *testing.T) {
	sh := daemonShell{newShell(t)}
	sh.gives("remote-exec --daemon --run-as nobody-here", 1, `no user "nobody-here"`)
	if os.Getuid() != 0 {
		sh.gives("remote-exec --daemon --run-as root", 1, "needs root")
		return
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		testenv.Skip(t, "%v", err)
	}
	sh.output("chmod 755 . && mkdir run && chown nobody run && cp $(command -v remote-exec) run")
	pid := sh.startDaemon("--run-as nobody --socket run/s --pid-file pid")
	sh.gives(fmt.Sprintf("ps -o ruid=,euid=,suid=,rgid=,supgid= -p %d | xargs", pid), 0, fmt.Sprintf("%[1]s %[1]s %[1]s %[2]s %[2]s\n", nobody.Uid, nobody.Gid))
	sh.gives("inv-parse -i localhost, | payload-build -m ping | remote-exec -c local --socket run/s", 0, "pong", "belongs to another user")

	// The file's mode is only the first line of defence.
	as := func(uid string) string {
		return testenv.Need(t, "setpriv") + " --clear-groups --regid " + nobody.Gid + " --reuid " + uid + " run/remote-exec --config-dir run --socket run/s "
	}
	sh.gives(as("12345")+"--status", 1, "permission denied")
	sh.output("chmod 666 run/s")
	sh.run(as("12345") + "--stop")
	sh.gives(as("12345")+"--status", 1)
	sh.gives(as(nobody.Uid)+"--status", 0, `"running":true`)
}
