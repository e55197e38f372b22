package e2e

import (
	"fmt"
	"os"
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
	if *update {
		if err := os.WriteFile(path, []byte(want.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(path); string(got) != want.String() {
		t.Errorf("%s is stale; run: go test ./e2e -run TestSettingNames -update", path)
	}
}
