package e2e

import (
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

var largeFleet = flag.Bool("large-fleet", false, "ping 1,000 hosts, which takes minutes")

// heldRun is a remote-exec whose job on host a waits for the file "go", with host b's behind it.
type heldRun struct {
	*shell
	cmd *exec.Cmd
}

func startHeldRun(t *testing.T, stdout io.Writer) heldRun {
	sh := newShell(t)
	sh.output(`inv-parse -i a,b | payload-build -c local -m shell -a 'touch {{ inventory_hostname }}; until [ -e go ]; do sleep 0.05; done' >jobs`)
	run := heldRun{sh, sh.command("exec remote-exec -f 1 --retry-file retry <jobs 2>messages")}
	run.cmd.Stdout = stdout
	if err := run.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { sh.write("go", "") })
	run.await("[ -e a ]")
	return run
}

func (r heldRun) await(condition string) {
	r.t.Helper()
	r.output("for _ in {1..1200}; do " + condition + " && exit; sleep 0.05; done; exit 1")
}

func (r heldRun) wantEnd(retry string) {
	r.t.Helper()
	_ = r.cmd.Wait()
	if status, got := r.cmd.ProcessState.ExitCode(), r.output("cat retry; ! ls b"); status != 2 || got != retry {
		r.t.Errorf("exit %d, with %q to retry; want 2 and %q", status, got, retry)
	}
}

func TestFirstSignalDrains(t *testing.T) {
	for _, sent := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(sent.String(), func(t *testing.T) {
			if sent == syscall.SIGHUP && signal.Ignored(sent) {
				t.Skip("the tests run under nohup, which remote-exec respects")
			}
			t.Parallel()
			var stdout strings.Builder
			run := startHeldRun(t, &stdout)
			_ = run.cmd.Process.Signal(sent)
			run.await("grep -q 'starting nothing new' messages")
			run.write("go", "")
			run.wantEnd("b\n")
			if got := stdout.String(); !strings.Contains(got, `"a","status":"changed"`) || !strings.Contains(got, "not run") {
				t.Errorf("printed %s", got)
			}
		})
	}
}

func TestSecondSignalEndsJobs(t *testing.T) {
	t.Parallel()
	var stdout strings.Builder
	run := startHeldRun(t, &stdout)
	_ = run.cmd.Process.Signal(syscall.SIGINT)
	run.await("grep -q 'starting nothing new' messages")
	_ = run.cmd.Process.Signal(syscall.SIGTERM)
	run.wantEnd("a\nb\n")
	if got := stdout.String(); strings.Count(got, "\n") != 2 || !strings.Contains(got, `"outcome_unknown":true`) {
		t.Errorf("printed %s", got)
	}
}

func TestClosedStdoutDrains(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	run := startHeldRun(t, writer)
	_ = reader.Close()
	run.write("go", "")
	run.wantEnd("b\n")
	if said := run.output("cat messages"); !strings.Contains(said, "stdout was closed, so the run ended with 1 host unfinished: b") {
		t.Errorf("it did not say what was left: %s", said)
	}
}

func TestTerminalDisplay(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.output("inv-parse -i a,b | payload-build -c local -m raw -a 'echo hi' >jobs")
	onTerminal := func(line string) string {
		cmd := sh.command(line)
		terminal, err := pty.Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		defer terminal.Close()
		shown, _ := io.ReadAll(terminal) // it ends in an error on Linux
		_ = cmd.Wait()
		return string(shown)
	}
	for line, wanted := range map[string][]string{
		"remote-exec <jobs":               {"\x1b[33mchanged     a [raw]: hi\x1b[0m", "-] 0/1", "2 of 2 hosts"},
		"NO_COLOR=1 remote-exec <jobs":    {"changed     a [raw]: hi\r\n"},
		"remote-exec --output json <jobs": {`{"host":"a",`},
		"remote-exec --stream <jobs":      {"a: hi\r\n", "b: hi\r\n"},

		"remote-exec --save run <jobs && cat run":                                                      {"2 of 2 hosts", `{"host":"a",`},
		"inv-parse -i a, | vars-resolve -e x=2 --compare <(vars-resolve -e x=1 <<<'{\"host\":\"a\"}')": {"x on a", `-"1"`, `+"2"`},
	} {
		shown := onTerminal(line)
		for _, want := range wanted {
			if !strings.Contains(shown, want) {
				t.Errorf("%s: %q lacks %q", line, shown, want)
			}
		}
	}
}

func TestCommandsThatNeverCloseTheirOutput(t *testing.T) {
	t.Parallel()
	for name, sh := range map[string]*shell{"own runtime": newShell(t), "ansible": newShell(t).withAnsible()} {
		const run = "inv-parse -i a, | payload-build -c local -m shell -a %q | remote-exec --task-timeout 300"
		if done := sh.run(fmt.Sprintf(run, "yes | cat")); done.status != 2 || !strings.Contains(done.stdout, "limit of 32 MiB") {
			t.Errorf("%s: endless output gave %+v", name, done)
		}
		done := sh.run(fmt.Sprintf(run, "touch stay; (while [ -e stay ]; do sleep 0.1; done) & echo started"))
		if done.status != 0 || !strings.Contains(done.stdout, `"stdout":"started"`) {
			t.Errorf("%s: a daemon gave %+v", name, done)
		}
	}
}

func TestAKilledModuleLeavesNoFiles(t *testing.T) {
	t.Parallel()
	sh := newShell(t).withAnsible()
	sh.write("library/doomed.py", `#!/usr/bin/python
import os
from ansible.module_utils.basic import AnsibleModule
print(AnsibleModule({}).tmpdir, flush=True)
os.kill(os.getpid(), 9)
`)
	done := sh.run("inv-parse -i a, | payload-build -c local -m doomed | remote-exec --jq .result.module_stdout -r")
	dir := strings.TrimSpace(done.stdout)
	if _, err := os.Stat(dir); !strings.Contains(dir, "/.ansible/tmp/") || err == nil {
		t.Errorf("%q was left behind: %s", dir, done.stderr)
	}
}

// noisyModule is an Ansible module that ends in the way that its argument names.
const noisyModule = `#!/usr/bin/python
from ansible.module_utils.basic import AnsibleModule
module = AnsibleModule(dict(how=dict()))
how = module.params["how"]
if how == "crash":
    raise ValueError("boom")
if how == "chained":
    try:
        int("x")
    except ValueError as error:
        raise KeyError("outer") from error
if how == "notes":
    module.warn("w")
    module.deprecate("by version", version="9.9", collection_name="a.b")
    module.deprecate("by date", date="2099-01-01", collection_name="a.b")
    module.exit_json(stdout="a\r\nb\x0bc\n", stderr=None, nested={"_ansible_x": 1})
if how == "exception":
    module.fail_json(msg="bad", exception="Traceback")
if how == "rc":
    module.exit_json(rc=2)
print({"junk": "junk\n{}\nmore", "nothing": "hello", "cut": "{\"a\":"}.get(how, how))
raise SystemExit
`

func TestResultsAreAsAnsibleRegistersThem(t *testing.T) {
	t.Parallel()
	sh := newShell(t).withAnsible()
	sh.write("library/noisy.py", noisyModule)
	sh.write("hosts", "a ansible_connection=local ansible_python_interpreter=python3")
	ways := []string{"crash", "chained", "notes", "exception", "rc", "junk", "nothing", "cut",
		` {"rc": "0"}`, ` {"rc": 2, "failed": false}`, ` {"failed": "yes", "changed": "no"}`, ` {"skipped": true, "warnings": []}`}
	var play, build strings.Builder
	play.WriteString("- hosts: a\n  gather_facts: false\n  tasks:\n")
	for i, how := range ways {
		fmt.Fprintf(&play, "  - {noisy: {how: !unsafe %q}, register: r%d, ignore_errors: true}\n", how, i)
		sh.write(fmt.Sprint("how", i), fmt.Sprintf("how: !unsafe %q", how))
		fmt.Fprintf(&build, "inv-parse -i hosts | payload-build -m noisy -e @how%d -a 'how={{ how }}'\n", i)
	}
	fmt.Fprintf(&play, "  - copy: {dest: registered, content: \"{%% for i in range(%d) %%}{{ lookup('vars', 'r' ~ i) | to_json }}\\n{%% endfor %%}\"}\n", len(ways))
	sh.write("play.yml", play.String())
	want := sh.records("ansible-playbook -i hosts play.yml >&2 && cat registered")
	got := sh.records("{ " + build.String() + "} | remote-exec --keep-going")
	if len(got) != len(ways) || len(want) != len(ways) {
		t.Fatalf("%d results, and %d from Ansible", len(got), len(want))
	}
	for i, how := range ways {
		if result, _ := got[i].Get("result"); !value.Equal(result, want[i]) {
			t.Errorf("%s:\n got %s\nwant %s", how, value.Repr(result), value.Repr(want[i]))
		}
	}
}

func TestLargeFleet(t *testing.T) {
	if !*largeFleet || runtime.GOOS != "linux" {
		t.Skip("run it on Linux with -large-fleet")
	}
	sh, fleet := newShell(t).withAnsible(), testenv.Fleet(t, 1000)
	sh.output("inv-parse -i " + fleet.Inventory + " | payload-build -m ping >jobs")
	cmd, began := sh.command("exec remote-exec -f 200 --timeout 120 <jobs"), time.Now()
	out, err := cmd.Output()
	megabytes := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss / 1000
	t.Logf("%v and %d MB", time.Since(began), megabytes)
	if pongs := strings.Count(string(out), `"pong"`); err != nil || pongs != 1000 || megabytes >= 300 {
		t.Errorf("%d answers: %v", pongs, err)
	}
}
