package access

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func TestResolveTakesTheHighestSource(t *testing.T) {
	sources := []string{"job", "flags", "method", "defaults", "config", "root"}
	for highest, want := range sources {
		user := func(source string) (a record.Access) {
			if slices.Index(sources, source) >= highest {
				a.Become.User = source
			}
			return a
		}
		runner, err := NewRunner(user("flags"), record.Access{}, config(t,
			"[sudo_become_plugin]\nuser="+user("method").Become.User+"\n[su_become_plugin]\nuser=other\n"+
				"[privilege_escalation]\nbecome_user="+user("config").Become.User))
		if got := Resolve(&record.Job{Access: user("job"), Defaults: user("defaults")}, runner).Become.User; got != want || err != nil {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

func TestResolvingAgainChangesNothing(t *testing.T) {
	job := &record.Job{Delegate: "web"}
	job.Defaults = record.Access{Connection: record.Connection{Type: "ansible.builtin.paramiko"}, Become: record.Become{Method: "ansible.legacy.su"}}
	want := record.Access{
		Connection: record.Connection{Type: "ssh", Host: "web", RemoteTmp: "~/.ansible/tmp"},
		Become:     record.Become{Method: "su", User: "root", Exe: "su"},
	}
	for range 2 {
		if job = (&record.Job{Access: Resolve(job, Runner{})}); job.Access != want {
			t.Errorf("got %+v", job.Access)
		}
	}
}

func TestSecretSettingsAreOnlyTheRunners(t *testing.T) {
	t.Setenv("ANSIBLE_PRIVATE_KEY", "key")
	t.Setenv("ANSIBLE_PRIVATE_KEY_PASSPHRASE", "phrase")
	t.Setenv("ANSIBLE_BECOME_PASS", "word")
	settings := config(t, "[defaults]\nremote_port=2222")
	if got, err := Defaults(settings); err != nil || got != (record.Access{Connection: record.Connection{Port: 2222}}) {
		t.Errorf("Defaults gave %+v, %v", got, err)
	}
	runner, _ := NewRunner(record.Access{}, record.Access{}, settings)
	if a := Resolve(&record.Job{}, runner); a.Connection.PrivateKey+a.Connection.Passphrase+a.Become.Password != "keyphraseword" {
		t.Errorf("Resolve gave %+v", a)
	}
}

func TestABadSettingIsNamed(t *testing.T) {
	if _, err := Defaults(config(t, "[defaults]\nremote_port=ssh")); err == nil || !strings.Contains(err.Error(), "ansible.cfg:2") {
		t.Errorf("got %v", err)
	}
}

func TestImpliedTimeoutIsTheGeneralOne(t *testing.T) {
	if got := ImpliedSettings(record.Access{}, config(t, "[ssh_connection]\ntimeout=33\n[defaults]\ntimeout=22")); got.Connection.Timeout != 22 {
		t.Errorf("got %+v", got)
	}
}

func TestNoHostMayReportAVariableOfAnyRow(t *testing.T) {
	for name, want := range map[string]bool{
		"ansible_docker_host": true, "ansible_kubectl_pod": true, "ansible_executable": true, "ansible_doas_exe": true,
		"ansible_sshpass_prompt": true, "ansible_docker_gwbridge": false, "ansible_docker0": false,
	} {
		if IsVariable(name) != want {
			t.Errorf("IsVariable(%s) is not %v", name, want)
		}
	}
}

func TestTimeoutsMayHaveAUnit(t *testing.T) {
	settings := config(t, "[defaults]\ntimeout=1m30s")
	got, err := Defaults(settings)
	if implied := ImpliedSettings(record.Access{}, settings); err != nil || got.Connection.Timeout != 90 || implied.Connection.Timeout != 90 {
		t.Errorf("got %+v, %+v and %v", got, implied, err)
	}
}

// build returns the job for a host's variables, given as JSON, under the builder's ansible.cfg.
func build(t *testing.T, variables, settings string) (*record.Job, error) {
	t.Helper()
	var defined value.Dict
	if err := defined.UnmarshalJSON([]byte(variables)); err != nil {
		t.Fatal(err)
	}
	job, loaded := &record.Job{}, config(t, settings)
	job.Defaults, _ = Defaults(loaded)
	return job, Variables{Config: loaded, Lookup: func(names ...string) (any, bool, error) {
		for _, name := range slices.Backward(names) {
			if v, isDefined := defined.Get(name); isDefined {
				return v, true, nil
			}
		}
		return nil, false, nil
	}}.Apply(job)
}

func TestEachTypeHasItsOwnOptions(t *testing.T) {
	const settings = "[paramiko_connection]\nremote_port=2201\n[docker_connection]\nprivileged=yes\nworking_dir=/a"
	for variables, want := range map[string]string{
		`{"ansible_paramiko_host": "b", "ansible_docker_working_dir": "/b"}`:                                                           `{"type":"ssh"}`,
		`{"ansible_connection": "paramiko", "ansible_host": "a", "ansible_paramiko_host": "b", "ansible_paramiko_proxy_command": "c"}`: `{"type":"ssh","host":"b","port":2201,"options":{"proxy_command":"c"}}`,
		`{"ansible_connection": "community.docker.docker", "ansible_docker_user": "u", "ansible_docker_working_dir": "/b"}`:            `{"type":"docker","user":"u","options":{"working_dir":"/b","privileged":true}}`,
		`{"ansible_connection": "kubectl", "ansible_kubectl_verify_ssl": "no", "ansible_kubectl_config": {"a": 1}}`:                    `{"type":"kubectl","options":{"kubectl_kubeconfig":{"a":1},"validate_certs":false}}`,
	} {
		job, err := build(t, variables, settings)
		c := Resolve(job, Runner{}).Connection
		c.RemoteTmp = ""
		if got, _ := json.Marshal(c); err != nil || string(got) != want {
			t.Errorf("%s gave %s and %v", variables, got, err)
		}
	}
}

func TestAnSSHWrapperIsRefusedWhereverItIsSet(t *testing.T) {
	const wrapper = "[ssh_connection]\nssh_executable=/opt/ssh"
	for _, c := range []struct {
		variables, settings string
		isRefused           bool
	}{
		{`{"ansible_ssh_executable": "/opt/ssh"}`, "", true},
		{`{}`, wrapper, true},
		{`{"ansible_ssh_executable": "/usr/bin/ssh"}`, wrapper, false},
		{`{"ansible_connection": "local"}`, wrapper, false},
	} {
		if _, err := build(t, c.variables, c.settings); (err != nil) != c.isRefused {
			t.Errorf("%+v gave %v", c, err)
		}
	}
	t.Setenv("ANSIBLE_SSH_EXECUTABLE", "wrapper")
	runner, _ := NewRunner(record.Access{}, record.Access{}, config(t, ""))
	if err := Check(Resolve(&record.Job{}, runner).Connection); err == nil || !strings.Contains(err.Error(), "ANSIBLE_SSH_EXECUTABLE") {
		t.Errorf("the runner's setting gave %v", err)
	}
}

func TestSecretOptionsAreMaskedOrLeftToTheRunner(t *testing.T) {
	t.Setenv("K8S_AUTH_TOKEN", "hush")
	job, err := build(t, `{"ansible_connection": "kubectl", "ansible_kubectl_password": "hush", "ansible_kubectl_pod": "web"}`, "")
	shown, _ := json.Marshal([]record.Access{Mask(job.Access, "*"), job.Defaults})
	if err != nil || strings.Contains(string(shown), "hush") || !strings.Contains(string(shown), "web") {
		t.Errorf("got %s and %v", shown, err)
	}
	runner, _ := NewRunner(record.Access{}, record.Access{}, config(t, ""))
	if options := Resolve(job, runner).Connection.Options.Dict(); value.Field[string](options, "kubectl_token") != "hush" {
		t.Errorf("the runner has %s", value.Repr(options))
	}
}

func config(t *testing.T, text string) *ansiblecfg.Config {
	t.Helper()
	file := filepath.Join(t.TempDir(), "ansible.cfg")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	loaded, err := ansiblecfg.Load(ansiblecfg.Options{Path: file})
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}
