// Package knownhosts reads and extends OpenSSH's known_hosts files.
//
// x/crypto's package of this name, and the libraries built on it, refuse a whole file for one line
// that they cannot read, where ssh passes over it. They also decode every key up front, and cannot
// take in a key that was added since, which a run over new hosts does once for each.
package knownhosts

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1" //nolint:gosec // the file format hashes names with it
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/crypto/ssh"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/sshconfig"
)

// Marker says what an entry's key is.
type Marker string

// The markers that a line may start with.
const (
	HostKey   Marker = ""
	Authority Marker = "@cert-authority"
	Revoked   Marker = "@revoked"
)

// Entry is what one line says about a host.
type Entry struct {
	Marker Marker
	Key    ssh.PublicKey
	Place  diag.Place
}

type line struct {
	number    int
	marker    Marker
	key       string // in base64
	patterns  []string
	salt, sum []byte // of a hashed name
}

// File is one known_hosts file. It is safe for concurrent use.
type File struct {
	path string

	mu     sync.RWMutex
	stamp  cache.Stamp
	lines  int
	byName map[string][]*line
	others []*line // those with wildcards or hashes, which every look-up must try
}

// Name returns how a server is spelled in the files.
func Name(host string, port int) string {
	if port == 22 {
		return host
	}
	return "[" + host + "]:" + strconv.Itoa(port)
}

// New returns a file that is empty until Refresh.
func New(path string) *File {
	return &File{path: path, byName: map[string][]*line{}}
}

// Parse returns lines that come from elsewhere, under a name for messages.
func Parse(name, text string) *File {
	f := New(name)
	for line := range strings.Lines(text) {
		f.index(line)
	}
	return f
}

// Refresh parses the file if it has changed. One that is missing or closed to us is empty.
func (f *File) Refresh() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	current := cache.StampOf(f.path)
	if current == f.stamp {
		return nil
	}
	data, err := os.ReadFile(f.path)
	if err != nil && !diag.IsAny(err, fs.ErrNotExist, fs.ErrPermission, syscall.ENOTDIR) {
		return err
	}
	f.stamp, f.lines, f.byName, f.others = current, 0, map[string][]*line{}, nil
	for text := range strings.Lines(string(data)) {
		f.index(text)
	}
	return nil
}

func (f *File) index(text string) {
	f.lines++
	l, fields := &line{number: f.lines}, strings.Fields(text)
	if len(fields) > 0 && (Marker(fields[0]) == Authority || Marker(fields[0]) == Revoked) {
		l.marker, fields = Marker(fields[0]), fields[1:]
	}
	if len(fields) < 3 || fields[0][0] == '#' || fields[0][0] == '@' {
		return
	}
	l.key = fields[2]
	names := strings.Split(strings.ToLower(fields[0]), ",")
	switch hashed, isHashed := strings.CutPrefix(fields[0], "|1|"); {
	case isHashed:
		salt, sum, _ := strings.Cut(hashed, "|")
		l.salt, l.sum = decode(salt), decode(sum)
		f.others = append(f.others, l)
	case strings.ContainsAny(fields[0], "*?!"):
		l.patterns = names
		f.others = append(f.others, l)
	default:
		for _, name := range names {
			f.byName[name] = append(f.byName[name], l)
		}
	}
}

// decode returns nil for what is not base64, which then matches nothing.
func decode(text string) []byte {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil
	}
	return data
}

func hashName(salt []byte, name string) []byte {
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(name))
	return mac.Sum(nil)
}

// Lookup returns the entries about a Name.
func (f *File) Lookup(name string) []Entry {
	f.mu.RLock()
	defer f.mu.RUnlock()
	lines := slices.Clone(f.byName[name])
	for _, l := range f.others {
		if sshconfig.Match(l.patterns, name) || l.sum != nil && hmac.Equal(l.sum, hashName(l.salt, name)) {
			lines = append(lines, l)
		}
	}
	var entries []Entry
	for _, l := range lines {
		if key, err := ssh.ParsePublicKey(decode(l.key)); err == nil {
			entries = append(entries, Entry{l.marker, key, diag.Place{File: f.path, Line: l.number}})
		}
	}
	return entries
}

// Add appends a host's key. Later look-ups find it even if the file could not be written.
func (f *File) Add(name string, key ssh.PublicKey, hashed bool) error {
	if strings.ContainsFunc(name, func(c rune) bool { return c <= ' ' || strings.ContainsRune("*?!,#@|", c) }) {
		return errors.New("the host's name would be read as a pattern")
	}
	if hashed {
		salt := make([]byte, sha1.Size)
		rand.Read(salt)
		name = "|1|" + base64.StdEncoding.EncodeToString(salt) + "|" + base64.StdEncoding.EncodeToString(hashName(salt, name))
	}
	text := name + " " + string(ssh.MarshalAuthorizedKey(key))
	f.mu.Lock()
	defer f.mu.Unlock()
	err := appendLine(f.path, text)
	if !errors.Is(err, syscall.EMFILE) && !errors.Is(err, syscall.ENFILE) { // those are worth another try
		f.index(text)
	}
	if current := cache.StampOf(f.path); current.Size == f.stamp.Size+int64(len(text)) {
		f.stamp = current // nobody else wrote, so there is nothing new to parse
	}
	return err
}

// appendLine uses one write, so that lines from several processes do not mix.
func appendLine(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		var last [1]byte
		if _, err := file.ReadAt(last[:], info.Size()-1); err == nil && last[0] != '\n' {
			text = "\n" + text
		}
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
