package pwhash

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/blowfish" //nolint:staticcheck // bcrypt is defined on it, and x/crypto/bcrypt takes no salt
)

const (
	bcryptSaltSize = 22
	bcryptAlphabet = "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
)

func bcrypt(password []byte, o Options) (string, error) {
	ident := cmp.Or(strings.Trim(o.Ident, "$"), DefaultIdent("bcrypt"))
	if !slices.Contains([]string{"2", "2a", "2b", "2y"}, ident) {
		return "", fmt.Errorf("the ident must be 2, 2a, 2b or 2y, not %q", ident)
	}
	encoding := base64.NewEncoding(bcryptAlphabet).WithPadding(base64.NoPadding)
	salt, err := encoding.DecodeString(o.Salt)
	if err != nil || len(o.Salt) != bcryptSaltSize {
		return "", fmt.Errorf("a salt for bcrypt must have exactly %d characters", bcryptSaltSize)
	}
	key := password
	if ident != "2" || len(key) == 0 { // the first variant left out the final NUL
		key = append(key, 0)
	}
	cipher, err := blowfish.NewSaltedCipher(key, salt)
	if err != nil {
		return "", err
	}
	for range 1 << o.Rounds {
		blowfish.ExpandKey(key, cipher)
		blowfish.ExpandKey(salt, cipher)
	}
	digest := []byte("OrpheanBeholderScryDoubt")
	for block := range slices.Chunk(digest, blowfish.BlockSize) {
		for range 64 {
			cipher.Encrypt(block, block)
		}
	}
	return fmt.Sprintf("$%s$%02d$%s%s", ident, o.Rounds, encoding.EncodeToString(salt), encoding.EncodeToString(digest[:23])), nil
}
