// Package testenv finds and starts the real parts that tests run against: Ansible, Python and OpenSSH.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/system"
)

// Skip skips a test for want of some part, or fails it if FLEETPIPE_TEST_REQUIRE is set, as in CI.
func Skip(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("FLEETPIPE_TEST_REQUIRE") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// output runs a command that must succeed, and returns its stdout.
func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// runScript runs one of the checkout's scripts.
func runScript(t testing.TB, name string, args ...string) string {
	t.Helper()
	return output(t, exec.Command(filepath.Join(Root(t), "scripts", name), args...))
}

// Need returns the path of a program, or skips the test.
func Need(t testing.TB, program string) string {
	t.Helper()
	for _, candidate := range []string{program, filepath.Join("/usr/sbin", program)} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Skip(t, "%s is not installed", program)
	return ""
}

// Ansible returns the bin directory of ansible-core 2.20: FLEETPIPE_TEST_ANSIBLE, or one on PATH.
func Ansible(t testing.TB) string {
	t.Helper()
	return needAnsible(t, "ansible-core 2.20", isReference)
}

// HasAnsible reports whether [Ansible] would find one.
func HasAnsible() bool { return findAnsible(isReference) != "" }

// OldAnsible returns the bin directory of an ansible-core from before 2.19, when its internals changed.
func OldAnsible(t testing.TB) string {
	t.Helper()
	return needAnsible(t, "an ansible-core before 2.19", func(version string) bool { return version < "2.19" })
}

func isReference(version string) bool { return strings.HasPrefix(version, "2.20.") }

func needAnsible(t testing.TB, what string, wanted func(version string) bool) string {
	t.Helper()
	bin := findAnsible(wanted)
	if bin == "" {
		Skip(t, "%s is neither on PATH nor in the directory FLEETPIPE_TEST_ANSIBLE", what)
	}
	return bin
}

func findAnsible(wanted func(version string) bool) string {
	for _, bin := range filepath.SplitList(os.Getenv("FLEETPIPE_TEST_ANSIBLE") + ":" + os.Getenv("PATH")) {
		program, err := exec.LookPath(filepath.Join(bin, "ansible"))
		if err == nil {
			program, err = filepath.EvalSymlinks(program)
		}
		if err != nil {
			continue
		}
		found, _ := filepath.Glob(filepath.Join(program, "../../lib/python3*/*-packages/ansible_core-*-info"))
		if len(found) > 0 && wanted(strings.TrimPrefix(filepath.Base(found[0]), "ansible_core-")) {
			return filepath.Dir(program)
		}
	}
	return ""
}

// Root returns the top directory of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != "/"; dir = filepath.Dir(dir) {
		if system.Exists(filepath.Join(dir, "go.mod")) {
			return dir
		}
	}
	t.Fatalf("the working directory is not in the checkout (%v)", err)
	return ""
}

// TempDir is t.TempDir with a path short enough to hold Unix sockets.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "fp")
	check(t, err)
	t.Cleanup(func() {
		// sshd's children and the hosts' interpreters outlive their connections briefly, and may still be writing.
		err := os.RemoveAll(dir)
		for tries := 0; err != nil && tries < 100; tries++ {
			time.Sleep(50 * time.Millisecond)
			err = os.RemoveAll(dir)
		}
		if err != nil {
			t.Error(err)
		}
	})
	return dir
}

// OnEachRelease runs a test with the bin directory of ansible-core 2.20, of one before 2.19, and of
// each that FLEETPIPE_TEST_RELEASES lists.
func OnEachRelease(t *testing.T, test func(t *testing.T, bin string)) {
	t.Run("2.20", func(t *testing.T) { test(t, Ansible(t)) })
	t.Run("old", func(t *testing.T) { test(t, OldAnsible(t)) })
	for _, bin := range filepath.SplitList(os.Getenv("FLEETPIPE_TEST_RELEASES")) {
		t.Run(filepath.Base(filepath.Dir(bin)), func(t *testing.T) { test(t, bin) })
	}
}
