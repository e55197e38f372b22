package cache

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

func mustPut(t *testing.T, c *Cache, text string) string {
	t.Helper()
	digest, err := c.Put([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return digest
}

func age(t *testing.T, path string, by time.Duration) {
	t.Helper()
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(-by)); err != nil {
		t.Fatal(err)
	}
}

func TestDamageLooksLikeAbsenceAndHeals(t *testing.T) {
	c := Open(t.TempDir())
	digest := mustPut(t, c, "whole")
	if err := os.WriteFile(filepath.Join(c.dir, objectsDir, digest), []byte("who"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{digest, Digest(nil), "../objects/" + digest, ""} {
		if _, err := c.Get(name); !errors.Is(err, ErrMissing) {
			t.Errorf("Get(%q) = %v, want ErrMissing", name, err)
		}
	}
	mustPut(t, c, "whole")
	if data, err := c.Get(digest); string(data) != "whole" {
		t.Errorf("after a new Put: %q, %v", data, err)
	}
}

func TestNamedEntries(t *testing.T) {
	c := Open(filepath.Join(t.TempDir(), "cache"))
	if err := errors.Join(c.PutNamed("a/b", []byte("old"), time.Hour), c.PutNamed("a/b", []byte("new"), time.Hour),
		c.PutNamed("stale", []byte("x"), -time.Second)); err != nil {
		t.Fatal(err)
	}
	if data, err := c.GetNamed("a/b"); string(data) != "new" {
		t.Errorf("got %q, %v", data, err)
	}
	if _, err := c.GetNamed("stale"); !errors.Is(err, ErrMissing) {
		t.Errorf("an expired entry gave %v", err)
	}
	if files, _ := os.ReadDir(filepath.Join(c.dir, namedDir)); len(files) != 1 {
		t.Errorf("%d files are left, want 1", len(files))
	}
	err := filepath.Walk(c.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is open to others: %v", path, info.Mode())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}

	path := filepath.Join(c.dir, namedDir, Digest([]byte("a/b")))
	whole, _ := os.ReadFile(path)
	for size := range len(whole) {
		if err := os.WriteFile(path, whole[:size], 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := c.GetNamed("a/b"); !errors.Is(err, ErrMissing) {
			t.Errorf("an entry cut to %d bytes gave %v", size, err)
		}
	}
}

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	c := Open(t.TempDir())
	c.maxBytes = 10
	used, unused := mustPut(t, c, "aaaa"), mustPut(t, c, "bbbb")
	age(t, filepath.Join(c.dir, objectsDir, used), 2*time.Minute)
	age(t, filepath.Join(c.dir, objectsDir, unused), time.Minute)
	if _, err := c.Get(used); err != nil {
		t.Fatal(err)
	}
	for digest, want := range map[string]bool{used: true, unused: false, mustPut(t, c, "cccc"): true} {
		if data, err := c.Get(digest); (err == nil) != want {
			t.Errorf("%s: %q, %v; want it kept: %v", digest, data, err, want)
		}
	}
	if _, err := c.Put(make([]byte, 11)); err == nil {
		t.Error("an entry larger than the cache was taken")
	}
}

func TestDraftOfKilledWriterIsSwept(t *testing.T) {
	c := Open(t.TempDir())
	mustPut(t, c, "first")
	dead, live := filepath.Join(c.dir, objectsDir, draftPrefix+"1"), filepath.Join(c.dir, objectsDir, draftPrefix+"2")
	if err := errors.Join(os.WriteFile(dead, nil, 0o600), os.WriteFile(live, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	age(t, dead, 2*draftLife)
	mustPut(t, c, "second")
	if StampOf(dead) != (Stamp{}) || StampOf(live) == (Stamp{}) {
		t.Errorf("dead draft: %v, live draft: %v", StampOf(dead), StampOf(live))
	}
}

func TestKilledWriterLeavesWholeEntry(t *testing.T) {
	const variable, size = "FLEETPIPE_TEST_WRITE_TO", 1 << 20
	if dir := os.Getenv(variable); dir != "" {
		for n := 0; ; n++ {
			if err := Open(dir).PutNamed("shared", bytes.Repeat([]byte{byte(n)}, size), time.Hour); err != nil {
				t.Fatal(err)
			}
			fmt.Println() // also ends this process if the test is gone
		}
	}
	dir := t.TempDir()
	for round := range 10 {
		writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		writer.Env = append(os.Environ(), variable+"="+dir)
		progress, err := writer.StdoutPipe()
		if err = errors.Join(err, writer.Start()); err != nil {
			t.Fatal(err)
		}
		_, err = progress.Read(make([]byte, 1))
		time.Sleep(time.Duration(round) * 700 * time.Microsecond) // any moment will do, so try several
		if err = errors.Join(err, writer.Process.Kill()); err != nil {
			t.Fatal(err)
		}
		_ = writer.Wait()
		if data, err := Open(dir).GetNamed("shared"); err != nil || bytes.Count(data, data[:1]) != size {
			t.Fatalf("after kill %d: read %d bytes, %v", round, len(data), err)
		}
	}
}

func TestConcurrentWritersNeverShowHalfAnEntry(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for n := range 8 {
		writers.Go(func() {
			c := Open(dir)
			for range 20 {
				if err := c.PutNamed("shared", bytes.Repeat(fmt.Append(nil, n), 1<<16), time.Hour); err != nil {
					t.Error(err)
				}
				if data, err := c.GetNamed("shared"); err != nil || bytes.Count(data, data[:1]) != 1<<16 {
					t.Errorf("read %d bytes, %v", len(data), err)
				}
			}
		})
	}
	writers.Wait()
}
