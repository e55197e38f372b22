package e2e

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func programs() []string {
	return []string{"inv-parse", "vars-resolve", "payload-build", "remote-exec", "play-run"}
}

// Each program checks a settings file against the flags of all five, which it knows from this list.
func TestSettingNames(t *testing.T) {
	const path = "../cmd/internal/cli/setting-names.txt"
	sh := newShell(t)
	var want strings.Builder
	for _, program := range programs() {
		names := []string{}
		if _, err := os.Stat("../cmd/" + program); err == nil {
			names = value.Field[*value.Dict](sh.records(program + " --show-config --jq .")[0], "settings").Names()
		}
		slices.Sort(names)
		fmt.Fprintf(&want, "%s: %s\n\n", program, strings.Join(names, " "))
	}
	wantCurrent(t, path, want.String())
	wantCurrent(t, "../cmd/internal/cli/flag-owners.txt", flagOwners(sh))
}

// flagsOf returns each short and long flag that a program offers.
func flagsOf(sh *shell, program string) (flags []string) {
	for _, match := range regexp.MustCompile(`(?m)^ *'\*(-[\w-]+)\[`).FindAllStringSubmatch(sh.output(program+" --completion zsh"), -1) {
		flags = append(flags, match[1])
	}
	return flags
}

// flagOwners lists the programs that have each flag which some lack, for the hint about a flag at the wrong stage.
func flagOwners(sh *shell) string {
	owners := map[string][]string{}
	for _, program := range programs() {
		for _, flag := range flagsOf(sh, program) {
			owners[flag] = append(owners[flag], program)
		}
	}
	var list strings.Builder
	for _, flag := range slices.Sorted(maps.Keys(owners)) {
		if len(owners[flag]) < len(programs()) {
			fmt.Fprintln(&list, flag, strings.Join(owners[flag], " "))
		}
	}
	return list.String()
}

func wantCurrent(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Errorf("%s is stale; run: go test ./e2e -run TestSettingNames -update", path)
	}
}
