package pwhash

import (
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"hash"

	"github.com/go-crypt/x/crypt"
)

func md5Crypt(password []byte, o Options) (string, error) {
	return fmt.Sprintf("$1$%s$%s", o.Salt, crypt.KeyMD5Crypt(password, []byte(o.Salt))), nil
}

func sha256Crypt(password []byte, o Options) (string, error) {
	return shaCrypt(sha256.New, "$5$", password, o), nil
}

func sha512Crypt(password []byte, o Options) (string, error) {
	return shaCrypt(sha512.New, "$6$", password, o), nil
}

func shaCrypt(newHash func() hash.Hash, prefix string, password []byte, o Options) string {
	const impliedRounds = 5000
	if o.Rounds != impliedRounds {
		prefix += fmt.Sprintf("rounds=%d$", o.Rounds)
	}
	return fmt.Sprintf("%s%s$%s", prefix, o.Salt, crypt.KeySHACrypt(newHash, password, []byte(o.Salt), o.Rounds))
}
