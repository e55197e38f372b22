// Package pwhash makes the password hashes of /etc/shadow, with the defaults that Ansible takes from passlib.
package pwhash

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
)

// Options are a hash's settings. The zero value asks for a random salt and the scheme's defaults.
type Options struct {
	Salt     string
	SaltSize int // of a random salt
	Rounds   int
	Ident    string // bcrypt's variant
}

const (
	alphabet    = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	maxPassword = 4096 // bytes, as in passlib
)

type scheme struct {
	saltSize             int // the default, and the most
	rounds               int
	minRounds, maxRounds int // the most is our own limit: some seconds of work
	hash                 func(password []byte, o Options) (string, error)
}

func schemeNamed(name string) (scheme, error) {
	switch name {
	case "md5_crypt":
		return scheme{saltSize: 8, hash: md5Crypt}, nil
	case "sha256_crypt":
		return scheme{16, 535_000, 1000, 10_000_000, shaCrypt("$5$", sha256.New)}, nil
	case "sha512_crypt":
		return scheme{16, 656_000, 1000, 10_000_000, shaCrypt("$6$", sha512.New)}, nil
	case "bcrypt":
		return scheme{bcryptSaltSize, 12, 4, 17, blowfishCrypt}, nil
	}
	return scheme{}, phrase.Errorf(phrase.BadHashScheme+"; use sha512_crypt, sha256_crypt, bcrypt or md5_crypt", name)
}

// Hash hashes a password by the scheme md5_crypt, sha256_crypt, sha512_crypt or bcrypt.
func Hash(password, schemeName string, o Options) (string, error) {
	s, err := schemeNamed(schemeName)
	if err != nil {
		return "", err
	}
	if o.Salt == "" {
		if o.Salt, err = NewSalt(schemeName, o.SaltSize); err != nil {
			return "", err
		}
	}
	switch o.Rounds = cmp.Or(o.Rounds, s.rounds); {
	case len(password) > maxPassword || strings.Contains(password, "\x00"):
		return "", fmt.Errorf("a password may have up to %d bytes, none of them NUL", maxPassword)
	case len(o.Salt) > s.saltSize:
		return "", fmt.Errorf("a salt for %s may have up to %d characters", schemeName, s.saltSize)
	case strings.Trim(o.Salt, alphabet) != "":
		return "", errors.New("a salt may hold only letters, digits, '.' and '/'")
	case s.rounds == 0 && o.Rounds != 0:
		return "", fmt.Errorf("%s takes no rounds", schemeName)
	case o.Rounds < s.minRounds || o.Rounds > s.maxRounds:
		return "", fmt.Errorf("rounds for %s must be from %d up to the limit of %d", schemeName, s.minRounds, s.maxRounds)
	}
	return s.hash([]byte(password), o)
}

// NewSalt returns a random salt of size characters, or of the scheme's own size if that is 0.
func NewSalt(schemeName string, size int) (string, error) {
	s, err := schemeNamed(schemeName)
	if err != nil {
		return "", err
	}
	if size < 0 || size > s.saltSize {
		return "", fmt.Errorf("a salt for %s may have up to %d characters", schemeName, s.saltSize)
	}
	salt := make([]byte, cmp.Or(size, s.saltSize))
	rand.Read(salt)
	for i := range salt {
		salt[i] = alphabet[int(salt[i])%len(alphabet)]
	}
	return string(salt), nil
}

// DefaultIdent returns the variant that a scheme uses unless told otherwise, or "" if it has none.
func DefaultIdent(schemeName string) string {
	if schemeName == "bcrypt" {
		return "2b"
	}
	return ""
}

// Memo computes each hash that has a given salt once, however many hosts ask for it: one takes a
// good part of a second. The zero Memo is ready, and safe for concurrent use.
type Memo struct {
	hashes once.Map[request, string]
}

type request struct {
	password, scheme string
	Options
}

// Hash is the function [Hash].
func (m *Memo) Hash(password, scheme string, o Options) (string, error) {
	compute := func() (string, error) { return Hash(password, scheme, o) }
	if o.Salt == "" {
		return compute()
	}
	return m.hashes.Get(request{password, scheme, o}, compute)
}
