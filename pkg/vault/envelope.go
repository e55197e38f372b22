// Package vault opens and seals Ansible Vault data, formats 1.1 and 1.2.
package vault

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	magic      = "$ANSIBLE_VAULT"
	cipherName = "AES256"
	keySize    = 32
	rounds     = 10000
	lineWidth  = 80
)

var errDamaged = errors.New("the vault data is damaged or cut off")

// IsEncrypted reports whether data starts as vault data does.
func IsEncrypted(data []byte) bool {
	return bytes.HasPrefix(data, []byte(magic))
}

// envelope is vault data taken apart.
type envelope struct {
	label                 string
	salt, mac, ciphertext []byte
}

func parseEnvelope(data []byte) (*envelope, error) {
	header, body, _ := bytes.Cut(data, []byte("\n"))
	fields := strings.Split(strings.TrimSpace(string(header)), ";")
	if len(fields) < 3 || fields[0] != magic {
		return nil, errors.New("the vault data does not start with a line like " + magic + ";1.1;" + cipherName)
	}
	if name := strings.TrimSpace(fields[2]); name != cipherName {
		return nil, fmt.Errorf("the vault cipher %.20q is not supported, only %s", name, cipherName)
	}
	inner, err := hex.AppendDecode(nil, bytes.Join(bytes.Fields(body), nil))
	parts := bytes.SplitN(inner, []byte("\n"), 3)
	if err != nil || len(parts) != 3 {
		return nil, errDamaged
	}
	for i := range parts {
		if parts[i], err = hex.AppendDecode(nil, parts[i]); err != nil {
			return nil, errDamaged
		}
	}
	e := &envelope{salt: parts[0], mac: parts[1], ciphertext: parts[2]}
	if len(e.ciphertext) == 0 || len(e.ciphertext)%aes.BlockSize != 0 {
		return nil, errDamaged
	}
	if len(fields) > 3 {
		e.label = strings.TrimSpace(fields[3])
	}
	return e, nil
}

// open returns ErrWrongPassword unless the password signed the data.
func (e *envelope) open(password []byte) ([]byte, error) {
	stream, macKey, err := deriveKeys(password, e.salt)
	if err != nil {
		return nil, err
	}
	if !hmac.Equal(sign(macKey, e.ciphertext), e.mac) {
		return nil, ErrWrongPassword
	}
	padded := make([]byte, len(e.ciphertext))
	stream.XORKeyStream(padded, e.ciphertext)
	padding := int(padded[len(padded)-1])
	if padding == 0 || padding > aes.BlockSize {
		return nil, errDamaged
	}
	return padded[:len(padded)-padding], nil
}

// Encrypt seals plain text as ansible-vault does: in format 1.2 with a label, and 1.1 without.
func Encrypt(plain, password []byte, label string) ([]byte, error) {
	salt := make([]byte, keySize)
	rand.Read(salt)
	return EncryptWithSalt(plain, password, salt, label)
}

// EncryptWithSalt is Encrypt with a result that repeats. Use a salt for one plain text only.
func EncryptWithSalt(plain, password, salt []byte, label string) ([]byte, error) {
	if strings.ContainsAny(label, ";\r\n") {
		return nil, errors.New("a vault label can't hold a semicolon or a line break")
	}
	stream, macKey, err := deriveKeys(password, salt)
	if err != nil {
		return nil, err
	}
	padding := aes.BlockSize - len(plain)%aes.BlockSize
	ciphertext := slices.Concat(plain, bytes.Repeat([]byte{byte(padding)}, padding))
	stream.XORKeyStream(ciphertext, ciphertext)

	sealed := []byte(magic + ";1.1;" + cipherName + "\n")
	if label != "" {
		sealed = []byte(magic + ";1.2;" + cipherName + ";" + label + "\n")
	}
	inner := fmt.Appendf(nil, "%x\n%x\n%x", salt, sign(macKey, ciphertext), ciphertext)
	for line := range slices.Chunk(hex.AppendEncode(nil, inner), lineWidth) {
		sealed = append(append(sealed, line...), '\n')
	}
	return sealed, nil
}

func deriveKeys(password, salt []byte) (stream cipher.Stream, macKey []byte, err error) {
	keys, err := pbkdf2.Key(sha256.New, string(password), salt, rounds, 2*keySize+aes.BlockSize)
	if err != nil {
		return nil, nil, err
	}
	block, err := aes.NewCipher(keys[:keySize])
	if err != nil {
		return nil, nil, err
	}
	return cipher.NewCTR(block, keys[2*keySize:]), keys[keySize : 2*keySize], nil
}

func sign(key, ciphertext []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(ciphertext)
	return mac.Sum(nil)
}
