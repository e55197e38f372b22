package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
)

// The page is followed from top to bottom in one copy of examples/shop, whose hosts are reached over SSH.
func TestDocumentedFirstRun(t *testing.T) {
	t.Parallel()
	sh, fleet := exampleShell(t, "shop"), testenv.Fleet(t, 1)
	c := fleet.Connection(fleet.Names[0])
	sh.write("host_vars/reached.yml", fmt.Sprintf(`{ansible_connection: ssh, ansible_host: %s, ansible_port: %d,
		ansible_private_key_file: %s, ansible_ssh_common_args: %s, ansible_remote_tmp: %s, ansible_ssh_timeout: %v,
		ansible_ssh_args: -o ControlMaster=no}`, c.Host, c.Port, c.PrivateKeyFile, c.SSHCommonArgs, c.RemoteTmp, c.Timeout))
	sh.output("for host in web1 web2 db1; do cp host_vars/reached.yml host_vars/$host.yml; done")
	sh.write("fleetpipe.yml", "{play-run: {output: text}, remote-exec: {output: text}}") // as on a terminal

	var said strings.Builder
	for _, block := range matchesIn(t, "docs/start.md", "(?s)```((?:sh|console)\n.*?)```") {
		kind, text, _ := strings.Cut(block, "\n")
		if kind == "sh" {
			said.WriteString(sh.output("set -e\n" + text))
			continue
		}
		script, want := readSession(text)
		if got := sh.output(script); got != want {
			t.Errorf("%sprinted:\n%s", text, got)
		}
	}
	// play-run and ansible-playbook must agree, both before and after the real run.
	for _, recap := range []string{"web1 : ok=2 changed=2 ", "web1 : ok=2 changed=0 "} {
		if got := strings.Count(strings.Join(strings.Fields(said.String()), " "), recap); got != 2 {
			t.Errorf("%d programs printed %q, want both:\n%s", got, recap, &said)
		}
	}
	if fleet.Logins() == 0 {
		t.Error("nothing ran over SSH")
	}
}
