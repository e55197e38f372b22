// Package e2e tests the built programs as their users run them.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// binVariable names the folder that TestMain fills with the programs under test.
const binVariable = "FLEETPIPE_TEST_BIN"

func TestMain(m *testing.M) {
	os.Exit(runWithPrograms(m))
}

func runWithPrograms(m *testing.M) int {
	dir, err := os.MkdirTemp("", "fleetpipe-bin")
	if err == nil {
		defer os.RemoveAll(dir)
		err = install(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}

func install(dir string) error {
	args := []string{"build", "-o", dir + "/"}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if out, err := exec.Command("go", append(args, "../cmd/...")...).CombinedOutput(); err != nil {
		return fmt.Errorf("building the programs: %w\n%s", err, out)
	}
	if err := linkSystemTools(filepath.Join(dir, "system")); err != nil {
		return err
	}
	return os.Setenv(binVariable, dir)
}

// linkSystemTools makes a folder that offers what the system does, less any Ansible.
func linkSystemTools(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	for _, bin := range append([]string{"/usr/bin", "/bin"}, filepath.SplitList(os.Getenv("PATH"))...) {
		entries, _ := os.ReadDir(bin)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), "ansible") {
				continue
			}
			err := os.Symlink(filepath.Join(bin, entry.Name()), filepath.Join(dir, entry.Name()))
			if err != nil && !os.IsExist(err) {
				return err
			}
		}
	}
	return nil
}

func binDir(t testing.TB) string {
	t.Helper()
	return os.Getenv(binVariable)
}

// environment is all that a program under test inherits.
func environment(t testing.TB, home string) []string {
	t.Helper()
	return []string{
		"PATH=" + binDir(t) + ":" + filepath.Join(binDir(t), "system"),
		"HOME=" + home,
		"LANG=C.UTF-8",
		"TZ=UTC",
		"GORACE=atexit_sleep_ms=0",
	}
}
