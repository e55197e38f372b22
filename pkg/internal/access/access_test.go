package access

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/record"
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
	var a record.Access
	options := generalOptions(&a)
	for _, method := range methods {
		options = append(options, methodOptions(&a.Become, method.Name)...)
	}
	for _, o := range options {
		for name := range strings.FieldsSeq(o.vars) {
			if !IsVariable(name) {
				t.Errorf("a fact could be called %s", name)
			}
		}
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
