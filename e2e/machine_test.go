package e2e

import (
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
)

func TestAPackageIsInstalledAndItsServiceStarted(t *testing.T) {
	machine, sh := testenv.NewMachine(t), newShell(t).withAnsible()
	sh.write("site.yml", `
- hosts: all
  become: true
  tasks:
    - apt: {name: cron, update_cache: true, cache_valid_time: 3600, install_recommends: false, policy_rc_d: 101}
    - service: {name: cron, state: started, enabled: true}
    - package: {name: iproute2, state: absent}
`)
	machine.Shell("touch -d yesterday /var/lib/apt/lists")
	for _, want := range []string{"ok\nchanged\nchanged\nchanged\n", "ok\nok\nok\nok\n"} {
		if got := sh.output("play-run -T 60 site.yml -i " + machine.Inventory + " --template '{{ status }}'"); got != want {
			t.Errorf("the tasks were\n%swant\n%s", got, want)
		}
	}
	if got := machine.Shell("systemctl is-active cron; systemctl is-enabled cron; ! command -v ip"); got != "active\nenabled\n" {
		t.Errorf("cron is\n%s", got)
	}
}
