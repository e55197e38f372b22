// Package keyfile reads the private keys that OpenSSH reads. x/crypto does most of that; this adds encrypted PKCS#8,
// all of OpenSSH's own ciphers, and files that hold more than the key.
package keyfile

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/youmark/pkcs8"
	"golang.org/x/crypto/ssh"
)

const (
	openSSHType = "OPENSSH PRIVATE KEY"
	pkcs8Type   = "ENCRYPTED PRIVATE KEY"
)

// ErrWrongPassphrase is an error from Decrypt.
var ErrWrongPassphrase = errors.New("wrong passphrase")

// Parse reads a key. For an encrypted one the error is an *ssh.PassphraseMissingError.
func Parse(data []byte) (ssh.Signer, error) {
	block, err := keyBlock(data)
	if err != nil {
		return nil, err
	}
	if block.Type == pkcs8Type {
		return nil, &ssh.PassphraseMissingError{}
	}
	return ssh.ParsePrivateKey(pem.EncodeToMemory(block))
}

// Decrypt reads an encrypted key.
func Decrypt(data []byte, passphrase string) (ssh.Signer, error) {
	block, err := keyBlock(data)
	switch {
	case err != nil:
		return nil, err
	case block.Type == openSSHType:
		return decryptOpenSSH(block.Bytes, []byte(passphrase))
	case block.Type == pkcs8Type:
		return decryptPKCS8(block.Bytes, []byte(passphrase))
	}
	signer, err := ssh.ParsePrivateKeyWithPassphrase(pem.EncodeToMemory(block), []byte(passphrase))
	// The old PEM format has no checksum, so a wrong passphrase may show only as a key that does not parse.
	if errors.Is(err, x509.IncorrectPasswordError) || err != nil && !strings.Contains(err.Error(), "encryption mode") {
		return nil, ErrWrongPassphrase
	}
	return signer, err
}

// keyBlock passes over the blocks that may come before the key, such as a curve's parameters or a certificate.
func keyBlock(data []byte) (*pem.Block, error) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, "PRIVATE KEY") {
			return block, nil
		}
	}
	return nil, errors.New("it holds no private key")
}

func decryptPKCS8(der, passphrase []byte) (signer ssh.Signer, err error) {
	defer func() {
		if fault := recover(); fault != nil { // the library checks no lengths before it decrypts
			err = fmt.Errorf("the key is damaged: %v", fault)
		}
	}()
	key, err := pkcs8.ParsePKCS8PrivateKey(der, passphrase)
	if err != nil && strings.Contains(err.Error(), "incorrect password") {
		return nil, ErrWrongPassphrase
	} else if err != nil {
		return nil, err
	}
	return ssh.NewSignerFromKey(key)
}
