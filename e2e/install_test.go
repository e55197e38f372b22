package e2e

import (
	"flag"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
)

var release = flag.Bool("release", false, "also build and unpack the packages, which downloads nfpm")

// goEnvironment lets a shell with a home of its own build from the caller's modules and build cache.
func goEnvironment(t *testing.T) (variables []string) {
	t.Helper()
	names := []string{"GOCACHE", "GOMODCACHE", "GOFLAGS", "GOPROXY", "GOSUMDB", "GOTOOLCHAIN"}
	out, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	for i, text := range strings.SplitN(strings.TrimSuffix(string(out), "\n"), "\n", len(names)) {
		variables = append(variables, names[i]+"="+text)
	}
	return variables
}

// Installed programs must need nothing from the checkout.
func TestInstalled(t *testing.T) {
	ways := map[string]string{"copied": "mkdir -p usr/bin; find $FLEETPIPE_TEST_BIN -maxdepth 1 -type f -exec cp {} usr/bin ';'"}
	if *release {
		ways["go install"] = `git clone -q "file://$ROOT" clone; (cd clone; GOBIN=$OLDPWD/usr/bin go install ./cmd/...)`
		ways["deb"] = `git clone -q "file://$ROOT" clone; TARGETS=linux/` + runtime.GOARCH + ` clone/scripts/release 1.2.3 dist
			(cd dist; sha256sum -c *checksums.txt); dpkg -x dist/*.deb .
			test -s usr/share/man/man1/play-run.1.gz; usr/bin/play-run --version | grep -F 1.2.3`
	}
	for name, install := range ways {
		t.Run(name, func(t *testing.T) {
			sh := newShell(t)
			sh.env = append(append(sh.env, goEnvironment(t)...), "ROOT="+testenv.Root(t), binVariable+"="+binDir(t))
			sh.output("set -e\n" + install + "\nrm -rf clone; mkdir empty")
			got := sh.output(`PATH=$PWD/usr/bin:${PATH#*:}; cd empty
				inv-parse -i localhost, | vars-resolve | payload-build -c local -m ping | remote-exec --jq .result.ping -r`)
			if got != "pong\n" {
				t.Errorf("got %q, want pong", got)
			}
		})
	}
}
