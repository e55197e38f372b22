package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
)

// TestLoginChangesMatchAnsible runs a play that changes accounts, sudoers and start-up files under its own feet, and
// compares what its later tasks saw with what they saw under ansible-playbook. -record runs that again.
func TestLoginChangesMatchAnsible(t *testing.T) {
	if os.Getuid() != 0 || exec.Command("unshare", "-mpf", "--mount-proc", "true").Run() != nil {
		t.Skip("this needs root, and private mount and pid namespaces")
	}
	testenv.Need(t, "sudo")
	testenv.Need(t, "sshd")
	inventories := map[string]string{
		"ssh":   "-i /home/ann/hosts.ini",
		"local": "-i here, -c local -e ansible_python_interpreter=/usr/bin/python3",
	}
	golden := func(connection string) string { return filepath.Join("testdata/logins", connection+".golden") }
	for connection, inventory := range inventories {
		if *recordAnswers {
			seen := seenOnNewMachine(t, "ANSIBLE_PIPELINING=1 ansible-playbook site.yml "+inventory)
			if err := os.WriteFile(golden(connection), []byte(seen), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	// The play keeps its connection, as Ansible's would. The next run must not be given that one.
	const oneMoreLogin = `; inv-parse -i /home/ann/hosts.ini | payload-build -m ping | remote-exec
		test "$(grep -c Accepted /home/ann/sshd.log)" = 2`
	for name, c := range map[string]struct{ connection, before, after string }{
		"ssh":      {connection: "ssh"},
		"local":    {connection: "local"},
		"daemon":   {"ssh", "remote-exec --daemon; ", oneMoreLogin},
		"no reuse": {"ssh", "remote-exec --daemon; ", " --no-reuse; test ! -e /home/ann/home/h001/.cache"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want, err := os.ReadFile(golden(c.connection))
			got := seenOnNewMachine(t, c.before+"play-run -T 60 site.yml "+inventories[c.connection]+c.after)
			if err != nil || got != string(want) {
				t.Errorf("tasks saw:\n%s\nand under Ansible:\n%s%v", got, want, err)
			}
		})
	}
}

func seenOnNewMachine(t *testing.T, command string) string {
	sh, root := newShell(t).withAnsible(), testenv.Root(t)
	sh.write("command", command)
	sh.output("cp " + root + "/e2e/testdata/logins/{site.yml,machine.sh} . && cp " + root + "/scripts/fleet . && " +
		"PATH=$PATH:/usr/sbin unshare -mpf --mount-proc bash machine.sh </dev/null")
	return sh.output("cat seen")
}
