package remote_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// client stands in for docker, podman and kubectl. It notes its arguments, and like them runs the command in a session
// that its own death does not end.
const client = `#!/bin/sh
[ ! -e ~/stopped ] || { echo 'no such container' >&2; exit 125; }
[ "$1" != --kubeconfig ] || { echo "$2" >~/config-name; cat "$2" >~/config; shift 2; }
seen=$MARK; while [ $# -gt 3 ]; do seen="$seen|$1"; shift; done; echo "$seen" >~/arguments
exec 3<&0; setsid "$@" <&3 & wait $!
`

// inContainer returns a host whose connection is given as JSON, and can reach only the stand-in.
func inContainer(t *testing.T, connection string) *target {
	home := testenv.TempDir(t)
	h := newTarget(t, home, remote.Options{Env: []string{"PATH=" + home + "/bin:/usr/bin:/bin"}})
	if err := json.Unmarshal([]byte(connection), &h.access.Connection); err != nil {
		t.Fatal(err)
	}
	h.write("bin/"+h.access.Connection.Type, client)
	return h
}

func TestContainerOptionsReachTheirClients(t *testing.T) {
	for connection, want := range map[string]string{
		`{"type": "docker"}`: "|exec|-i|web",
		`{"type": "docker", "host": "a b", "user": "u", "options": {"docker_extra_args": "-l debug", "extra_env": {"A": "$b c"},
			"working_dir": "/w", "privileged": true}}`: "|-l|debug|exec|-u|u|-e|A=$b c|-w|/w|--privileged|-i|a b",
		`{"type": "podman", "options": {"podman_extra_args": "--root 'a b'", "extra_env_vars": {"A": 1},
			"working_directory": "/w"}}`: "|--root|a b|exec|-e|A=1|-w|/w|--detach-keys=|-i|web",
		`{"type": "kubectl", "user": "u", "options": {"kubectl_pod": "p", "kubectl_container": "c", "kubectl_namespace": "n",
			"kubectl_token": "t", "validate_certs": false, "kubectl_local_env_vars": {"MARK": "m"}
			}}`: "m|-n|n|--token|t|--insecure-skip-tls-verify=true|exec|-i|p|-c|c|--",
	} {
		h := inContainer(t, connection)
		h.want(shell("echo in"), "stdout", "in\n")
		if got := strings.TrimSpace(h.read("arguments")); got != want {
			t.Errorf("%s gave %s", connection, got)
		}
	}
}

func TestAKubeconfigInAVariableLastsAsLongAsTheLink(t *testing.T) {
	h := inContainer(t, `{"type": "kubectl", "options": {"kubectl_kubeconfig": {"kind": "Config"}}}`)
	h.want(shell("true"), "rc", "0")
	_ = h.Close()
	if _, err := os.Stat(strings.TrimSpace(h.read("config-name"))); err == nil || h.read("config") != `{"kind":"Config"}` {
		t.Errorf("the file held %q, and looking for it afterwards gave %v", h.read("config"), err)
	}
}

func TestJobsInAContainer(t *testing.T) {
	t.Parallel()
	h, data := inContainer(t, `{"type": "docker"}`), noise(300000)
	h.want(withFile(python(digestOfFile), "f", data), "x", cache.Digest(data))
	h.want(python(`r["x"] = os.getppid()`), "x", h.get(python(`r["x"] = os.getppid()`), "x"))
	if outcome := h.run(shell("exit 125")); outcome.Status != record.Failed || value.Field[int](outcome.Result, "rc") != 125 {
		t.Errorf("a command's own status gave %s", value.Repr(outcome.Result))
	}
	for kind := range everyKind("") {
		h.wantCancelled(everyKind(h.sleeper(kind))[kind], kind)
	}
	wantFailure(t, h.run(shell("touch ~/stopped; exit 137")), record.Unreachable, "outcome is unknown")
	wantFailure(t, h.run(python("")), record.Unreachable, "no such container")
}

func TestBadContainerSettingsFailTheTask(t *testing.T) {
	for connection, message := range map[string]string{
		`{"type": "docker", "host": "--privileged"}`:                     "for a flag",
		`{"type": "docker", "options": {"extra_env": "A=b"}}`:            "must be a mapping",
		`{"type": "podman", "options": {"podman_executable": "podmen"}}`: "podmen was not found",
		`{"type": "podman", "options": {"container_timeout": "5"}}`:      "ansible_podman_timeout=5 is not supported",
		`{"type": "chroot", "host": "gone"}`:                             "not a directory",
		`{"type": "chroot", "host": "bin"}`:                              "has no /bin/sh",
	} {
		wantFailure(t, inContainer(t, connection).run(shell("true")), record.Failed, message)
	}
}
