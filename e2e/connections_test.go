package e2e

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
)

func TestConnectionSettingsReachSSH(t *testing.T) {
	server, sh := testenv.NewServer(t).Start(), daemonShell{newShell(t)}
	sh.output(fmt.Sprintf("mkdir ~/.ssh && cp %s ~/.ssh/id_ed25519 && cp %s ~/.ssh", server.Path("client"), server.Path("known_hosts")))
	sh.output(fmt.Sprintf(`printf 'Host alias\n HostName 127.0.0.1\n Port %d\n' >~/.ssh/config`, server.Port))
	sh.write("hosts", fmt.Sprintf(`alias
old ansible_ssh_host=127.0.0.1 ansible_ssh_port=%[1]d ansible_ssh_user=%[2]s
behind ansible_host=127.0.0.1 ansible_port=%[1]d ansible_ssh_common_args='-J alias'`, server.Port, server.User))
	const run = "inv-parse -i hosts | payload-build -m raw -a true | remote-exec -T 60"
	sh.gives(run+" --jq .status -r", 0, "changed\nchanged\nchanged\n")
	sh.gives(run+" --ssh-extra-args -X", 0, "warning: ssh option ForwardX11")
	sh.gives(run+" --ssh-extra-args '-o PKCS11Provider=x'", 4, "PKCS11Provider is not supported")

	sh.write("late", `[ -e tried ] && exec ssh -F ~/.ssh/config -i ~/.ssh/id_ed25519 -o UserKnownHostsFile=$HOME/.ssh/known_hosts -o BatchMode=yes -W "$1" alias; touch tried; exit 1`)
	const late = `rm -f tried; inv-parse -i hosts -l old | payload-build -m raw -a true %s | remote-exec -T 60 --ssh-extra-args '-o "ProxyCommand sh late %%h:%%p"'`
	sh.gives(fmt.Sprintf(late, ""), 4, "the ProxyCommand failed")
	sh.gives(fmt.Sprintf(late, "-e ansible_ssh_retries=1"), 0)
	sh.gives("export ANSIBLE_SSH_RETRIES=1; "+fmt.Sprintf(late, ""), 0)

	sh.output("rm ~/.ssh/known_hosts")
	sh.gives(run, 4, "is unknown", "SHA256:")
	sh.write("ansible.cfg", "[defaults]\nhost_key_checking = False # these are rebuilt daily\n")
	sh.gives(strings.Replace(run, "hosts", "hosts -l old", 1), 0)
}

func TestEachBecomeMethodHasItsOwnSettings(t *testing.T) {
	sh := daemonShell{newShell(t)}
	sh.write("tell", "#!/bin/sh\necho \"given $1 $2\" >&2; exit 1\n")
	sh.write("ansible.cfg", `[privilege_escalation]
become_exe = ./tell
become_flags = --general
[sudo_become_plugin]
flags = --own
`)
	const run = "inv-parse -i a, | payload-build -c local -m raw -a true -b --become-user someone | remote-exec"
	sh.gives(run, 2, "given --own")
	sh.gives(run+" --become-method su", 2, "given --general someone")
}

func TestPassphraseIsAskedOnTheTerminalOnce(t *testing.T) {
	fleet, sh := testenv.Fleet(t, 4), daemonShell{newShell(t)}
	sh.output("cp " + fleet.Key("h001") + " key && ssh-keygen -p -a 1 -N sesame -f key")
	sh.output("inv-parse -i " + fleet.Inventory + " | payload-build -m raw -a true -e ansible_ssh_private_key_file=key >jobs")
	sh.startDaemon("")
	sh.gives("remote-exec <jobs", 4, "needs a passphrase", "no terminal")
	for _, flags := range []string{"--no-daemon", ""} {
		cmd := sh.command("remote-exec -T 60 " + flags + " <jobs >results")
		terminal, err := pty.Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		screen := bufio.NewReader(terminal)
		if question, _ := screen.ReadString(':'); !strings.HasPrefix(question, "Enter passphrase for key ") {
			t.Errorf("the terminal shows %q", question)
		}
		_, _ = io.WriteString(terminal, "sesame\n")
		if rest, _ := screen.ReadString(':'); strings.Contains(rest, "passphrase") {
			t.Fatalf("asked again: %q", rest)
		}
		if err := cmd.Wait(); err != nil {
			t.Errorf("%v: %s", err, sh.output("cat results"))
		}
		_ = terminal.Close()
	}
}

func TestInterruptAtAPromptEndsTheRun(t *testing.T) {
	fleet, sh := testenv.Fleet(t, 2), daemonShell{newShell(t)}
	sh.output("cp " + fleet.Key("h001") + " key && ssh-keygen -p -a 1 -N sesame -f key")
	sh.output("inv-parse -i " + fleet.Inventory + " | payload-build -m raw -a true -e ansible_ssh_private_key_file=key >jobs")
	sh.startDaemon("")
	for _, flags := range []string{"--no-daemon", ""} {
		cmd := sh.command("trap : INT; remote-exec -T 60 " + flags + " <jobs >results; echo status $?; stty -a")
		terminal, err := pty.Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		screen := bufio.NewReader(terminal)
		_, _ = screen.ReadString(':')
		_, _ = io.WriteString(terminal, "\x03")
		shown, _ := io.ReadAll(screen) // it ends in an error on Linux
		_, _ = cmd.Wait(), terminal.Close()
		if !strings.Contains(string(shown), "status 2") || !strings.Contains(string(shown), " echo ") {
			t.Errorf("the terminal shows %q", shown)
		}
		sh.gives("grep -c not_run results", 0, "2\n")
	}
}

func TestFewDescriptorsOnlySlowTheRun(t *testing.T) {
	fleet, sh := testenv.Fleet(t, 30), daemonShell{newShell(t)}
	sh.output("inv-parse -i " + fleet.Inventory + " | payload-build -m raw -a 'sleep 0.1' >jobs")
	sh.gives("(ulimit -n 16; remote-exec -T 60 -f 30 <jobs) | grep -c '\"status\":\"changed\"'", 0, "30\n")
}

// The daemon runs no Python, so such a job stays with its caller.
func TestABecomePluginOverSSHBesideTheDaemon(t *testing.T) {
	fleet, sh := testenv.Fleet(t, 1), daemonShell{newShell(t).withAnsible()}
	project, err := txtar.ParseFile("../pkg/internal/plugin/transport/testdata/project.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range project.Files {
		sh.write(file.Name, string(file.Data))
	}
	sh.startDaemon("")
	sh.gives("inv-parse -i "+fleet.Inventory+" | payload-build -a 'printenv MASK FLEET_HOST' -b --become-method mask "+
		"--become-user elf -e mask_word=friend | remote-exec -T 60", 0, `"elf\nh001"`)
}
