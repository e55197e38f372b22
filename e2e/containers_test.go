package e2e

import (
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
)

var withPodman = flag.Bool("podman", false, "also run a play in a container of podman and runc, which make control groups")

// makeRoot makes a root file system that lacks only /usr and /dev.
const makeRoot = `mkdir -p root/{usr,etc,dev,proc,tmp,root} && for link in bin lib lib64 sbin; do ln -s usr/$link root/$link; done &&
	echo root:x:0:0::/root:/bin/sh >root/etc/passwd && echo root:x:0: >root/etc/group`

// containerShell returns a shell with a two-play playbook, and the command that prints what came of it.
func containerShell(t *testing.T) (sh daemonShell, play string) {
	if os.Getuid() != 0 || exec.Command("unshare", "-m", "true").Run() != nil {
		t.Skip("this needs root and a private mount namespace")
	}
	sh = daemonShell{newShell(t).withAnsible()}
	sh.output("cp " + testenv.Root(t) + "/e2e/testdata/containers/site.yml . && " + makeRoot)
	sh.write("large", strings.Repeat("\x10\x11\x00\xff\r\n", 50000)) // the first two bytes would detach from podman
	sh.write("report.sh", "#!/bin/sh\necho \"$1\"\n")
	return sh, `play-run -T 60 -i hosts -e ansible_python_interpreter=/usr/bin/python3 site.yml $more --jq '
		select(.host == "box") | [.module, .status, (.result | .rc, .stdout, .content, .checksum, .mode)]' && cmp large fetched`
}

func resultsOverSSH(t *testing.T) string {
	sh, play := containerShell(t)
	fleet := testenv.Fleet(t, 1)
	sh.output("sed -n 's/^h001 /box /p; /^\\[.*:vars/,$p' " + fleet.Inventory + " | sed 's/^\\[.*:vars/[all:vars/' >hosts; echo base=$PWD/root/tmp >>hosts")
	results := sh.output(play)
	if !strings.Contains(results, `"hello\n0"`) || !strings.Contains(results, `["ping","ok"`) {
		t.Fatalf("over SSH the play gave %s", results)
	}
	return results
}

func TestContainersGiveWhatSSHGives(t *testing.T) {
	want := resultsOverSSH(t)
	t.Run("chroot", func(t *testing.T) {
		sh, play := containerShell(t)
		sh.write("hosts", "box ansible_connection=community.general.chroot ansible_host=root base=/tmp")
		sh.write("unmount.yml", "[{hosts: localhost, gather_facts: false, tasks: [{raw: umount root/usr}]}]")
		sh.write("inside", `PATH=$PATH:/usr/bin
			mount --rbind /dev root/dev && mount --bind -o ro /usr root/usr || exit
			inv-parse -i hosts | payload-build -m command -a 'touch /tmp/piped' | remote-exec >&2 || exit
			more=unmount.yml; `+play)
		if got := sh.output("unshare -m bash inside && test -e root/tmp/piped -a -e root/tmp/app/conf"); got != want {
			t.Errorf("got:\n%s\nand over SSH:\n%s", got, want)
		}
	})
	t.Run("podman", func(t *testing.T) {
		if !*withPodman {
			t.Skip("this needs -podman")
		}
		sh, play := containerShell(t)
		program, dir := testenv.Need(t, "podman"), testenv.TempDir(t)
		flags := strings.ReplaceAll("--root D/store --runroot D/run --tmpdir D/tmp --network-config-dir D/net "+
			"--runtime runc --storage-driver vfs --cgroup-manager cgroupfs --events-backend none", "D/", dir+"/")
		podman := program + " " + flags
		t.Cleanup(func() { sh.run(podman + " rm --force --time 0 box") })
		start := podman + " run --detach --name box --network none " +
			"--ulimit nofile=1024:1024 --ulimit nproc=1024:1024 --volume /usr:/usr:ro --rootfs $PWD/root sleep 900"
		sh.output(start)
		sh.write("hosts", "box ansible_connection=podman ansible_podman_extra_args='"+flags+"' base=/tmp ansible_user=root")
		if got := sh.output(play + " && test -e root/tmp/app/conf"); got != want {
			t.Errorf("got:\n%s\nand over SSH:\n%s", got, want)
		}
		sh.output(podman + " stop --time 0 box")
		sh.gives("inv-parse -i hosts | payload-build -m ping | remote-exec", 4, "podman to box failed")
	})
}
