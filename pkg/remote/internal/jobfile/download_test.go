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
