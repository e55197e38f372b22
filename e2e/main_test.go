// Package e2e tests the built programs as their users run them.
package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// binVariable names the directory that TestMain fills with the programs under test.
const binVariable = "FLEETPIPE_TEST_BIN"

var prebuilt = flag.String("programs", "", "test the programs in this directory, such as a release's, and build none")

func TestMain(m *testing.M) {
	flag.Parse()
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
	fill := exec.Command("go", "build", "-o", dir+"/", "-race="+strconv.FormatBool(hasRaceDetector()), "../cmd/...")
	if *prebuilt != "" {
		fill = exec.Command("cp", "-R", *prebuilt+"/.", dir)
	}
	if out, err := fill.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", fill, err, out)
	}
	if err := linkSystemTools(filepath.Join(dir, "system")); err != nil {
		return err
	}
	return os.Setenv(binVariable, dir)
}

func hasRaceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// linkSystemTools makes a directory that offers what the system does, less any Ansible.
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
