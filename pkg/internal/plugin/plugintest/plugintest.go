// Package plugintest runs tests of plugins on each release of ansible-core that is installed for tests.
package plugintest

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// Password opens the vaults of a Project.
const Password = "sesame"

// Project is a playbook's directory, with a bridge for it.
type Project struct {
	*plugin.Bridge
	Dir string

	mu  sync.Mutex
	log bytes.Buffer
}

// OnEachRelease is [testenv.OnEachRelease] with a project that holds the files of a txtar archive.
func OnEachRelease(t *testing.T, archive string, test func(t *testing.T, p *Project)) {
	testenv.OnEachRelease(t, func(t *testing.T, bin string) { test(t, New(t, bin, archive)) })
}

// New returns a project whose plugins run on the Ansible in the directory bin, with an empty home.
func New(t testing.TB, bin, archive string) *Project {
	t.Helper()
	files, err := txtar.ParseFile(archive)
	if err != nil {
		t.Fatal(err)
	}
	p := &Project{Dir: t.TempDir()}
	if err := txtar.Write(files, p.Dir); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	index, err := content.Open(content.Options{PlaybookDir: p.Dir})
	if err != nil {
		t.Fatal(err)
	}
	p.Bridge = plugin.New(plugin.Options{Content: index, Keys: vault.KeyringOf(Password), Log: slog.New(slog.NewTextHandler(p, nil))})
	t.Cleanup(func() { p.Close() })
	return p
}

// Write takes the bridge's log.
func (p *Project) Write(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(line)
}

// Logged returns what the bridge has logged so far.
func (p *Project) Logged() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

// Seal returns text as a vault that Password opens.
func Seal(t testing.TB, text string) string {
	t.Helper()
	sealed, err := vault.Encrypt([]byte(text), []byte(Password), "")
	if err != nil {
		t.Fatal(err)
	}
	return string(sealed)
}
