package pwhash

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"hash"
	"slices"
	"strings"

	"github.com/go-crypt/x/bcrypt" // x/crypto/bcrypt takes no salt
	"github.com/go-crypt/x/crypt"
)

func md5Crypt(password []byte, o Options) (string, error) {
	return fmt.Sprintf("$1$%s$%s", o.Salt, crypt.KeyMD5Crypt(password, []byte(o.Salt))), nil
}

func shaCrypt(prefix string, newHash func() hash.Hash) func([]byte, Options) (string, error) {
	const impliedRounds = 5000
	return func(password []byte, o Options) (string, error) {
		key := crypt.KeySHACrypt(newHash, password, []byte(o.Salt), o.Rounds)
		if o.Rounds == impliedRounds {
			return fmt.Sprintf("%s%s$%s", prefix, o.Salt, key), nil
		}
		return fmt.Sprintf("%srounds=%d$%s$%s", prefix, o.Rounds, o.Salt, key), nil
	}
}

const (
	bcryptSaltSize = 22
	bcryptKeySize  = 72 // the bytes of a password that count
	bcryptAlphabet = "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
)

func blowfishCrypt(password []byte, o Options) (string, error) {
	ident := cmp.Or(strings.Trim(o.Ident, "$"), DefaultIdent("bcrypt"))
	if !slices.Contains([]string{"2", "2a", "2b", "2y"}, ident) {
		return "", fmt.Errorf("the ident must be 2, 2a, 2b or 2y, not %q", ident)
	}
	encoding := base64.NewEncoding(bcryptAlphabet).WithPadding(base64.NoPadding)
	salt, err := encoding.DecodeString(o.Salt)
	if err != nil || len(o.Salt) != bcryptSaltSize {
		return "", fmt.Errorf("a salt for bcrypt must have exactly %d characters", bcryptSaltSize)
	}
	if ident == "2" { // the first variant repeats the password without a NUL after each copy
		password = bytes.Repeat(password, bcryptKeySize)
	}
	key, err := bcrypt.Key(password, salt, o.Rounds)
	return fmt.Sprintf("$%s$%02d$%s%s", ident, o.Rounds, encoding.EncodeToString(salt), key), err
}
