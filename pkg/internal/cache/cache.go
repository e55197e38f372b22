// Package cache keeps files between runs, in a directory that only their user can read.
//
// There are no locks. An entry appears by a rename, so it is whole or absent whenever a process
// dies, and it is checked against its digest on every read, so damage only looks like absence.
package cache

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/wholefile"
)

// ErrMissing says that an entry was never stored, or was evicted, damaged or has expired.
var ErrMissing = errors.New("not in the cache")

const (
	objectsDir = "objects"
	namedDir   = "named"

	// A named entry is the digest of the rest, the time at which it expires, and its data.
	expiryOffset = sha256.Size
	dataOffset   = expiryOffset + 8
)

// Cache is a cache directory. Any number of goroutines and processes may share one.
type Cache struct {
	dir        string
	unusable   error
	maxBytes   int64
	maxEntries int
}

// Open returns the cache in dir, without touching the disk. An empty dir means
// $FLEETPIPE_CACHE_DIR, or else "fleetpipe" in the user's cache directory.
func Open(dir string) *Cache {
	c := &Cache{dir: cmp.Or(dir, os.Getenv("FLEETPIPE_CACHE_DIR")), maxBytes: 512 << 20, maxEntries: 4096}
	if c.dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			c.unusable = fmt.Errorf("there is no cache directory: %w", err)
		}
		c.dir = filepath.Join(base, "fleetpipe")
	}
	return c
}

// Dir returns the cache's directory.
func (c *Cache) Dir() string {
	return c.dir
}

// Digest returns the SHA-256 of data, in hex.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Put stores data under its digest.
func (c *Cache) Put(data []byte) (digest string, err error) {
	digest = Digest(data)
	return digest, c.write(objectsDir, digest, data)
}

// Get returns the data that has a digest.
func (c *Cache) Get(digest string) ([]byte, error) {
	if sum, err := hex.DecodeString(digest); err != nil || len(sum) != sha256.Size {
		return nil, fmt.Errorf("%q is no SHA-256 digest, so it is %w", digest, ErrMissing)
	}
	return c.read(objectsDir, digest, func(data []byte) bool { return Digest(data) == digest })
}

// PutNamed stores data under any text, in place of what was there, for a limited time.
func (c *Cache) PutNamed(name string, data []byte, life time.Duration) error {
	entry := make([]byte, expiryOffset, dataOffset+len(data))
	entry = binary.BigEndian.AppendUint64(entry, uint64(time.Now().Add(life).UnixMilli()))
	entry = append(entry, data...)
	sum := sha256.Sum256(entry[expiryOffset:])
	copy(entry, sum[:])
	return c.write(namedDir, Digest([]byte(name)), entry)
}

// GetNamed returns what PutNamed stored.
func (c *Cache) GetNamed(name string) ([]byte, error) {
	entry, err := c.read(namedDir, Digest([]byte(name)), func(entry []byte) bool {
		return !expired(entry) && sha256.Sum256(entry[expiryOffset:]) == [sha256.Size]byte(entry)
	})
	if err != nil {
		return nil, err
	}
	return entry[dataOffset:], nil
}

// Remember stores a value that is slow to work out, as JSON, for a month. A failure only makes the next run slower.
// A nil Cache remembers nothing.
func (c *Cache) Remember(name string, v any) {
	if data, err := json.Marshal(v); c != nil && err == nil {
		_ = c.PutNamed(name, data, 30*24*time.Hour)
	}
}

// Recall reads what Remember stored into v, and reports whether it could.
func (c *Cache) Recall(name string, v any) bool {
	if c == nil {
		return false
	}
	data, err := c.GetNamed(name)
	return err == nil && json.Unmarshal(data, v) == nil
}

func expired(entry []byte) bool {
	return len(entry) < dataOffset || int64(binary.BigEndian.Uint64(entry[expiryOffset:])) <= time.Now().UnixMilli()
}

func (c *Cache) read(subdir, name string, valid func([]byte) bool) ([]byte, error) {
	if c.unusable != nil {
		return nil, fmt.Errorf("%w: %w", ErrMissing, c.unusable)
	}
	path := filepath.Join(c.dir, subdir, name)
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, ErrMissing
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrMissing, err)
	case !valid(data):
		// Not removed here: another process may just have replaced it with a good one.
		return nil, ErrMissing
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // only the order of eviction depends on it
	return data, nil
}

func (c *Cache) write(subdir, name string, data []byte) error {
	if c.unusable != nil {
		return c.unusable
	}
	if int64(len(data)) > c.maxBytes {
		return fmt.Errorf("%d bytes do not fit the cache, which holds %d MiB", len(data), c.maxBytes>>20)
	}
	path := filepath.Join(c.dir, subdir, name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), wholefile.Write(path, data, 0o600)); err != nil {
		return fmt.Errorf("cannot write to the cache: %w", err)
	}
	c.sweep(path)
	return nil
}
