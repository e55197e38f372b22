package runcli

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
)

// accessRecorder keeps the settings of the last job.
type accessRecorder struct {
	remote.Executor
	access record.Access
}

func (r *accessRecorder) Run(_ context.Context, _ string, job *record.Job) record.Outcome {
	r.access = job.Access
	return record.Outcome{}
}

// accessWith returns the settings of an empty job when one environment variable or section.key is 1.
func accessWith(t *testing.T, setting string) record.Access {
	t.Helper()
	file, text := filepath.Join(t.TempDir(), "ansible.cfg"), ""
	if section, key, isKey := strings.Cut(setting, "."); isKey {
		text = "[" + section + "]\n" + key + "=1\n"
	}
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	config, err := ansiblecfg.Load(ansiblecfg.Options{Path: file, LookupEnv: func(name string) (string, bool) { return "1", name == setting }})
	if err != nil {
		t.Fatal(err)
	}
	recorder := &accessRecorder{}
	executor, err := remote.WithSettings(recorder, remote.Settings{Config: config})
	if err != nil {
		t.Fatal(err)
	}
	executor.Run(t.Context(), "web", &record.Job{})
	return recorder.access
}

func TestEachSettingThatAConnectionFlagShowsTakesEffect(t *testing.T) {
	plain := accessWith(t, "")
	for field := range reflect.TypeFor[cli.Connection]().Fields() {
		name, hasSetting := field.Tag.Lookup("ansible")
		if !hasSetting || strings.Contains(field.Name, "Pass") {
			continue
		}
		for _, source := range slices.Concat(setting.Of(name).Env, setting.Of(name).INI) {
			if accessWith(t, source) == plain {
				t.Errorf("%s has no effect", source)
			}
		}
	}
}
