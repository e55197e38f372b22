package hostpython

import (
	"os/exec"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
)

func TestOnlyAHookWithNoWorkIsDropped(t *testing.T) {
	const script = `
import os
from fleetpipe_payload.shortcuts.spawn import Subprocess, is_idle
def hooks(umask):
    return lambda: umask and os.umask(umask), lambda: umask or os.setsid()
subprocess = Subprocess()
child = subprocess.Popen("umask", shell=True, stdout=subprocess.PIPE, preexec_fn=hooks(0o123)[0])
print([is_idle(hook) for hook in (*hooks(None), None, os.setsid)], int(child.communicate()[0]))`
	testenv.Need(t, "python3")
	out, err := exec.Command("python3", "-B", "-c", script).CombinedOutput()
	if want := "[True, False, False, False] 123\n"; err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}

func TestShortcutsAreTakenOnlyWhenSure(t *testing.T) {
	test := exec.Command(testenv.Need(t, "python3"), "-B", "-m", "testdata.test_shortcuts")
	if out, err := test.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
