package wholefile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// wantDir compares all that dir holds, hidden files included.
func wantDir(t *testing.T, dir, want string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var got []string
	for _, entry := range entries {
		info, _ := entry.Info()
		if !info.Mode().IsRegular() {
			got = append(got, entry.Name())
			continue
		}
		data, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		got = append(got, fmt.Sprintf("%s:%o:%s", entry.Name(), info.Mode(), data))
	}
	if text := strings.Join(got, " "); text != want {
		t.Errorf("the directory holds %q, want %q", text, want)
	}
}

func TestWriteFollowsLinksAndKeepsModesUnlessPrivate(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	must(t, os.WriteFile(file, nil, 0o600), os.Chmod(file, 0o640), os.Symlink("file", link))
	must(t, Write(link, []byte("open"), 0o666))
	wantDir(t, dir, "file:640:open link")
	must(t, Write(file, []byte("secret"), 0o600))
	wantDir(t, dir, "file:600:secret link")
}

func TestWriteReplacesNoPipe(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	if err := Write(pipe, nil, 0o600); err == nil || !IsSpecial(pipe) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestWriteNewKeepsTheFirst(t *testing.T) {
	dir := t.TempDir()
	must(t, WriteNew(filepath.Join(dir, "a"), []byte("first"), 0o600))
	if err := WriteNew(filepath.Join(dir, "a"), []byte("second"), 0o600); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v, want ErrExist", err)
	}
	wantDir(t, dir, "a:600:first")
}

func TestWriteAllWritesAllOrNone(t *testing.T) {
	dir := t.TempDir()
	must(t, WriteAll(t.Context(), dir, ".", map[string][]byte{"a": []byte("1"), "b": []byte("2")}), os.Mkdir(filepath.Join(dir, "d"), 0o700))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for ctx, name := range map[context.Context]string{cancelled: "c", t.Context(): "d"} {
		if err := WriteAll(ctx, dir, ".", map[string][]byte{"a": nil, "b": nil, name: nil}); err == nil {
			t.Errorf("%s: got no error", name)
		}
		wantDir(t, dir, "a:600:1 b:600:2 d")
	}
}
