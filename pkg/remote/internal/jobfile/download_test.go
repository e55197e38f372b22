package jobfile

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestDownloadFollowsALinkAndSparesSpecialFiles(t *testing.T) {
	dir := t.TempDir()
	target, link, pipe := filepath.Join(dir, "target"), filepath.Join(dir, "link"), filepath.Join(dir, "pipe")
	if err := errors.Join(os.WriteFile(target, nil, 0o600), os.Symlink(target, link), syscall.Mkfifo(pipe, 0o600)); err != nil {
		t.Fatal(err)
	}
	if _, err := NewDownload(pipe, 0o600); err == nil {
		t.Error("a named pipe was taken for a file")
	}
	download, err := NewDownload(link, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = download.Write([]byte("new"))
	changed, err := download.Commit()
	if got, _ := os.ReadFile(target); !changed || string(got) != "new" {
		t.Errorf("the link's target holds %q; changed is %v: %v", got, changed, err)
	}
}

func TestDownloadRemovesOnlyThePartialFilesOfKilledProcesses(t *testing.T) {
	dir := t.TempDir()
	start := func(name string) *Download {
		download, err := NewDownload(filepath.Join(dir, name), 0o600)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(download.Discard)
		_, _ = download.Write([]byte("secret"))
		return download
	}
	killed, live, users := start("killed"), start("live"), filepath.Join(dir, ".fleetpipe-notes")
	if err := errors.Join(killed.draft.Close(), os.WriteFile(users, []byte("mine"), 0o600)); err != nil {
		t.Fatal(err)
	}
	start("next")
	for path, want := range map[string]bool{killed.draft.Name(): false, live.draft.Name(): true, users: true} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: want it there: %v, got %v", path, want, err)
		}
	}
}

func TestDownloadKeepsAPrivateModeUnderAStricterUmask(t *testing.T) {
	path := filepath.Join(t.TempDir(), "script")
	if err := os.WriteFile(path, []byte("old"), 0o700); err != nil {
		t.Fatal(err)
	}
	defer syscall.Umask(syscall.Umask(0o177))
	download, err := NewDownload(path, 0o644)
	if err != nil {
		t.Fatal(err)
	}
	_, err = download.Commit()
	if info, _ := os.Stat(path); err != nil || info.Size() != 0 || info.Mode() != 0o700 {
		t.Errorf("got %v and %v", info, err)
	}
}
