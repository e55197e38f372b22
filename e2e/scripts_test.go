package e2e

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite expected files from today's output")

// TestScripts runs testdata/AREA/*.txtar. Beside testscript's own commands they have:
//
//	pipe LINE       run LINE with bash -o pipefail
//	status N LINE   the same, and demand exit status N
//	fleet N         start N hosts on loopback, in the directory $FLEET
//	ansible         put ansible-core 2.20 on PATH
//	need PROGRAM    skip unless PROGRAM is installed
func TestScripts(t *testing.T) {
	areas, _ := os.ReadDir("testdata")
	for _, area := range areas {
		scripts, _ := filepath.Glob(filepath.Join("testdata", area.Name(), "*.txtar"))
		if len(scripts) == 0 {
			continue
		}
		t.Run(area.Name(), func(t *testing.T) {
			t.Parallel()
			testscript.RunT(scriptT{t}, testscript.Params{
				Files:         scripts,
				Setup:         setUpScript,
				UpdateScripts: *update,
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"pipe": pipeCommand, "status": statusCommand, "fleet": fleetCommand,
					"ansible": ansibleCommand, "need": needCommand,
				},
			})
		})
	}
}

// scriptT lets a script's commands reach the *testing.T of their own subtest.
type scriptT struct{ *testing.T }

func (t scriptT) Verbose() bool { return testing.Verbose() }

func (t scriptT) Run(name string, f func(testscript.T)) {
	t.T.Run(name, func(t *testing.T) { f(scriptT{t}) })
}

type testKey struct{}

func setUpScript(env *testscript.Env) error {
	t := env.T().(scriptT).T
	root := testenv.Root(t)
	env.Values[testKey{}] = t
	env.Vars = append(env.Vars, environment(t, testenv.TempDir(t))...)
	env.Vars = append(env.Vars, "ROOT="+root, "EXAMPLES="+filepath.Join(root, "examples"))
	// testscript makes its directories world-writable under a lax umask, and settings there are ignored.
	return os.Chmod(env.WorkDir, 0o755)
}

func testOf(ts *testscript.TestScript) *testing.T {
	return ts.Value(testKey{}).(*testing.T)
}

func runLine(ts *testscript.TestScript, line string) int {
	err := ts.Exec("bash", "-o", "pipefail", "-c", line)
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

func wantArguments(ts *testscript.TestScript, args []string, count int) {
	if len(args) != count {
		ts.Fatalf("want %d arguments, found %d", count, len(args))
	}
}

func pipeCommand(ts *testscript.TestScript, wantFailure bool, args []string) {
	wantArguments(ts, args, 1)
	if status := runLine(ts, args[0]); (status != 0) != wantFailure {
		ts.Fatalf("exit status %d", status)
	}
}

func statusCommand(ts *testscript.TestScript, _ bool, args []string) {
	wantArguments(ts, args, 2)
	if status := runLine(ts, args[1]); strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func fleetCommand(ts *testscript.TestScript, _ bool, args []string) {
	wantArguments(ts, args, 1)
	n, err := strconv.Atoi(args[0])
	ts.Check(err)
	ts.Setenv("FLEET", testenv.Fleet(testOf(ts), n).Dir)
}

// ansibleCommand puts ansible-core 2.20 on PATH, or with the word "old" a release before 2.19 in its place.
func ansibleCommand(ts *testscript.TestScript, _ bool, args []string) {
	if slices.Contains(args, "old") {
		ts.Setenv("PATH", testenv.OldAnsible(testOf(ts))+":"+ts.Getenv("PATH"))
	}
	ts.Setenv("PATH", ts.Getenv("PATH")+":"+testenv.Ansible(testOf(ts)))
}

func needCommand(ts *testscript.TestScript, _ bool, args []string) {
	wantArguments(ts, args, 1)
	testenv.Need(testOf(ts), args[0])
}
