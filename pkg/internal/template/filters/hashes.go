package filters

import (
	"cmp"
	"crypto/md5"  //nolint:gosec // the user's choice
	"crypto/sha1" //nolint:gosec // the user's choice
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"strings"

	"golang.org/x/crypto/blake2b"
	"golang.org/x/crypto/blake2s"
	"golang.org/x/crypto/ripemd160" //nolint:gosec,staticcheck // the user's choice

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func hashFilters() table {
	return table{
		"hash":     strict("?hashtype", hashFilter("sha1")),
		"checksum": strict("", hashFilter("sha1")),
		"sha1":     strict("", hashFilter("sha1")),
		"md5":      strict("", hashFilter("md5")),
		"to_uuid":  strict("?namespace", toUUID),
	}
}

// hashers has the names of Python's hashlib, without their - and _.
var hashers = map[string]func() hash.Hash{
	"md5":       md5.New,
	"sha1":      sha1.New,
	"sha224":    sha256.New224,
	"sha256":    sha256.New,
	"sha384":    sha512.New384,
	"sha512":    sha512.New,
	"sha512224": sha512.New512_224,
	"sha512256": sha512.New512_256,
	"sha3224":   func() hash.Hash { return sha3.New224() },
	"sha3256":   func() hash.Hash { return sha3.New256() },
	"sha3384":   func() hash.Hash { return sha3.New384() },
	"sha3512":   func() hash.Hash { return sha3.New512() },
	"blake2b":   func() hash.Hash { h, _ := blake2b.New512(nil); return h }, // only a key can be wrong
	"blake2s":   func() hash.Hash { h, _ := blake2s.New256(nil); return h },
	"ripemd160": ripemd160.New,
}

func hashFilter(usualType string) runner {
	return func(c *jinja.Call, in any) (any, error) {
		name, err := c.Text(0, usualType)
		newHash, ok := hashers[pytext.CanonicalName(name)]
		if err != nil || !ok {
			return nil, cmp.Or(err, fmt.Errorf("the hash type %q is not supported", name))
		}
		h := newHash()
		h.Write([]byte(rawText(in)))
		return hex.EncodeToString(h.Sum(nil)), nil
	}
}

// toUUID makes a name-based UUID, of version 5.
func toUUID(c *jinja.Call, in any) (any, error) {
	const ansiblesNamespace, size = "361E6D51FAEC444A9079341386DA8E2E", 16
	digits := strings.TrimPrefix(strings.TrimPrefix(value.Str(c.Arg(0, ansiblesNamespace)), "urn:"), "uuid:")
	namespace, err := hex.DecodeString(strings.ReplaceAll(strings.Trim(digits, "{}"), "-", ""))
	if err != nil || len(namespace) != size {
		return nil, errors.New("the namespace must be a UUID")
	}
	id := sha1.Sum(append(namespace, rawText(in)...)) //nolint:gosec // as the version demands
	id[6], id[8] = id[6]&0x0f|0x50, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:size]), nil
}
