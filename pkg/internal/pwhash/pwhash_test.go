package pwhash_test

import (
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/pwhash"
)

// The hashes come from Python's bcrypt, which was given the first 72 bytes, and from openssl passwd.
func TestHashes(t *testing.T) {
	for _, c := range []struct {
		password, scheme string
		options          pwhash.Options
		want             string
	}{
		{"sesame", "bcrypt", pwhash.Options{Salt: "123456789012345678901u", Rounds: 4, Ident: "2b"}, "$2b$04$123456789012345678901ugCKYDFVwDFDLhNq6267uD.KRqzzDYL2"},
		{"", "bcrypt", pwhash.Options{Salt: "abcdefghijklmnopqrstuu", Rounds: 4, Ident: "2a"}, "$2a$04$abcdefghijklmnopqrstuubyCG3zY1GIXMyxfivm.ClDiInHzxjiq"},
		{strings.Repeat("é", 40), "bcrypt", pwhash.Options{Salt: "./ABCDEFGHIJKLMNOPQRSe", Rounds: 4, Ident: "2y"}, "$2y$04$./ABCDEFGHIJKLMNOPQRSeAKSJmCyrNy/9ck6/b2G6ryFd02dVPd6"},
		{"sesame", "md5_crypt", pwhash.Options{Salt: "pepper"}, "$1$pepper$t.OPEzCE.ZnqgX96.PdoT0"},
		{"sesame", "sha256_crypt", pwhash.Options{Salt: "pepper", Rounds: 5000}, "$5$pepper$GAPv.aT8WIO8aG3l/jqvEUjdmz9MBcC3PWg7J2DzC42"},
		{"sesame", "sha512_crypt", pwhash.Options{Salt: "pepper", Rounds: 5000}, "$6$pepper$is/iuENxuex5zXSQffEpHEhpjKjcDG2nMd36d3ifumUxL.e.l3TiybKL2kNXG0P8OQynqj36lq0hPz2kWxHXx."},
	} {
		if got, err := pwhash.Hash(c.password, c.scheme, c.options); got != c.want {
			t.Errorf("got %s (%v), want %s", got, err, c.want)
		}
	}
}

func TestSaltsAreRandom(t *testing.T) {
	first, err := pwhash.Hash("x", "bcrypt", pwhash.Options{Rounds: 4})
	second, _ := pwhash.Hash("x", "bcrypt", pwhash.Options{Rounds: 4})
	if err != nil || first == second || !strings.HasPrefix(first, "$2b$04$") || len(first) != 60 {
		t.Errorf("got %s and %s (%v)", first, second, err)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		password, scheme string
		options          pwhash.Options
	}{
		{"x", "des_crypt", pwhash.Options{}},
		{"x\x00", "md5_crypt", pwhash.Options{}},
		{"x", "bcrypt", pwhash.Options{Salt: "short"}},
		{"x", "bcrypt", pwhash.Options{Ident: "2x"}},
		{"x", "bcrypt", pwhash.Options{Rounds: 31}},
		{"x", "sha512_crypt", pwhash.Options{Rounds: 999_999_999}},
		{"x", "sha512_crypt", pwhash.Options{SaltSize: 1 << 40}},
		{"x", "sha256_crypt", pwhash.Options{Salt: "a$b"}},
	} {
		if got, err := pwhash.Hash(c.password, c.scheme, c.options); err == nil {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}
