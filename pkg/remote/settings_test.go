package remote_test

import (
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func TestAJobKeepsItsDefaultsBelowTheFlags(t *testing.T) {
	runner := remote.NewRunner(remote.Options{CacheDir: t.TempDir()})
	defer runner.Close()
	job := shell("echo here")
	job.Connection = record.Connection{SSHArgs: "-o ProxyCommand=false"} // so that SSH would lead nowhere
	job.Defaults.Connection.Type = "local"
	if got := runner.Run(t.Context(), "web", job).Result; value.Field[string](got, "stdout") != "here\n" {
		t.Errorf("got %s", value.Repr(got))
	}
	flagged, err := remote.WithSettings(runner, remote.Settings{Flags: record.Access{Connection: record.Connection{Type: "winrm"}}})
	if err != nil {
		t.Fatal(err)
	}
	wantFailure(t, flagged.Run(t.Context(), "web", job), record.Failed, "winrm is not supported")
	job.Connection.Type = "local"
	if got := flagged.Run(t.Context(), "web", job); got.Status.IsFailure() {
		t.Errorf("got %s", value.Repr(got.Result))
	}
}
