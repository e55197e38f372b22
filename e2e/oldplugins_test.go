package e2e

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
)

// Before 2.19 Ansible renders all text that is not marked, and has other classes for results.
func TestActionsAndCallbacksOnAnOldAnsible(t *testing.T) {
	t.Parallel()
	old := testenv.OldAnsible(t)
	t.Run("playbook", func(t *testing.T) {
		t.Parallel()
		c := newPlaybookCase(t, "testdata/playbooks/cases/action-plugins.txtar")
		c.env[0] = strings.Replace(c.env[0], testenv.Ansible(t), old, 1)
		got := c.runOurs()
		if changes := diff.Diff("ansible-playbook", c.recorded(), "play-run", c.story(got)); changes != nil {
			t.Errorf("%s\n%s", changes, got.stderr)
		}
	})
	testscript.RunT(scriptT{t}, testscript.Params{
		Files: []string{"testdata/plugins/action-faults.txtar", "testdata/plugins/callbacks.txtar"},
		Setup: setUpScript,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"pipe": pipeCommand, "status": statusCommand,
			"ansible": func(ts *testscript.TestScript, _ bool, _ []string) { ts.Setenv("PATH", ts.Getenv("PATH")+":"+old) },
		},
	})
}
