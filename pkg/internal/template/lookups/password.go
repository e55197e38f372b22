package lookups

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/wholefile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/pwhash"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyrandom"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// passwordStore makes hosts that ask for the same new password at once agree on it.
type passwordStore struct {
	mu     sync.Mutex
	hashes pwhash.Memo
}

// storedPassword is the one line of a password file.
type storedPassword struct {
	plain, salt, ident string
}

func (s *passwordStore) lookup(c *jinja.Call, term string, o *options) ([]any, error) {
	o.given = c.Keywords
	if strings.Contains(term, " ") && c.Keywords.Len() > 0 {
		c.Warn("lookup password: as in Ansible, named options have no effect once the term holds options; put them all in one place")
		o.given = nil
	}
	name, err := passwordTerm(term, o)
	if err != nil {
		return nil, err
	}
	p, err := placesOf(c.Vars())
	if err != nil {
		return nil, err
	}
	stored, err := s.loadOrCreate(c, p.absolute(name), o)
	scheme := o.text("encrypt", "")
	if err != nil || scheme == "" {
		return []any{stored.plain}, err
	}
	hash, err := s.hashes.Hash(stored.plain, scheme, pwhash.Options{Salt: stored.salt, Ident: stored.ident})
	return []any{hash}, err
}

// passwordTerm splits "path name=value ...", where the path may hold spaces.
func passwordTerm(term string, o *options) (string, error) {
	name, rest, _ := strings.Cut(term, " ")
	pairs, err := kv.Parse(rest)
	if err != nil {
		return "", err
	}
	if more, ok := pairs.Get(kv.RawParams); ok {
		name += " " + value.Str(more)
		if !strings.HasPrefix(term, name) {
			return "", errors.New("the path must come before the options")
		}
		pairs.Delete(kv.RawParams)
	}
	// Two commas in a row stand for a comma.
	if sets := value.Field[string](pairs, "chars"); strings.Contains(sets, ",,") {
		pairs.Set("chars", value.ListOf(append([]string{","}, strings.Split(sets, ",")...)))
	}
	return name, o.override(pairs, "length", "encrypt", "chars", "ident", "seed")
}

// loadOrCreate returns the password in a file, after writing there whatever was still missing.
func (s *passwordStore) loadOrCreate(c *jinja.Call, path string, o *options) (storedPassword, error) {
	if path == os.DevNull {
		return completed(storedPassword{}, false, o)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	data, err := textfile.Read(path)
	exists := err == nil
	if !exists && !errors.Is(err, fs.ErrNotExist) {
		return storedPassword{}, err
	}
	before := parseStored(string(data))
	after, err := completed(before, exists, o)
	if err != nil || exists && after == before {
		return after, err
	}
	if err := c.Effect("write a password file"); err != nil {
		return after, err
	}
	err = writeStored(path, after, exists)
	if errors.Is(err, fs.ErrExist) {
		// Another process was first, and its password is the one.
		data, err = textfile.Read(path)
		after = parseStored(string(data))
	}
	return after, err
}

func parseStored(text string) (stored storedPassword) {
	stored.plain = strings.TrimRightFunc(text, pytext.IsSpace)
	if i := strings.LastIndex(stored.plain, " salt="); i >= 0 {
		stored.salt, stored.ident, _ = strings.Cut(stored.plain[i+len(" salt="):], " ident=")
		stored.plain = stored.plain[:i]
	}
	return stored
}

func (p storedPassword) line() string {
	line := p.plain
	if p.salt != "" {
		line += " salt=" + p.salt
	}
	if p.ident != "" {
		line += " ident=" + p.ident
	}
	return line + "\n"
}

func completed(stored storedPassword, exists bool, o *options) (_ storedPassword, err error) {
	if !exists {
		if stored.plain, err = newPassword(o); err != nil {
			return stored, err
		}
	}
	scheme, ident := o.text("encrypt", ""), o.text("ident", "")
	if scheme == "" {
		return stored, nil
	}
	if ident != "" && stored.ident != "" && ident != stored.ident {
		return stored, fmt.Errorf("ident is %q, but the file has %q", ident, stored.ident)
	}
	stored.ident = cmp.Or(stored.ident, ident, pwhash.DefaultIdent(scheme))
	if stored.salt == "" {
		stored.salt, err = pwhash.NewSalt(scheme, 0)
	}
	return stored, err
}

func newPassword(o *options) (string, error) {
	var alphabet []rune
	for _, set := range o.list("chars", "ascii_letters", "digits", ".,:-_") {
		alphabet = append(alphabet, []rune(strings.NewReplacer(`"`, "", "'", "").Replace(characterSet(set)))...)
	}
	length := o.integer("length", 20)
	if err := cmp.Or(o.err, jinja.CheckItems(length)); err != nil {
		return "", err
	}
	if len(alphabet) == 0 {
		return "", errors.New("chars names no characters")
	}
	var seed any
	if o.has("seed") {
		seed = o.text("seed", "")
	}
	source, err := pyrandom.New(seed)
	if err != nil {
		return "", err
	}
	password := make([]rune, length)
	for i := range password {
		password[i] = alphabet[source.Below(len(alphabet))]
	}
	return string(password), nil
}

// characterSet returns a constant of Python's string module, or else the name's own characters.
func characterSet(name string) string {
	const (
		lower       = "abcdefghijklmnopqrstuvwxyz"
		upper       = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
		digits      = "0123456789"
		punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
		whitespace  = " \t\n\r\v\f"
	)
	return cmp.Or(map[string]string{
		"ascii_letters": lower + upper, "ascii_lowercase": lower, "ascii_uppercase": upper,
		"digits": digits, "hexdigits": digits + "abcdefABCDEF", "octdigits": digits[:8],
		"punctuation": punctuation, "whitespace": whitespace, "printable": digits + lower + upper + punctuation + whitespace,
	}[name], name)
}

// writeStored puts a whole file in place, and replaces one only if told to.
func writeStored(path string, stored storedPassword, replace bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if replace {
		return wholefile.Write(path, []byte(stored.line()), 0o600)
	}
	return wholefile.WriteNew(path, []byte(stored.line()), 0o600)
}
