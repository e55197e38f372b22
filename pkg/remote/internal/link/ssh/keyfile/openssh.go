package keyfile

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/des" //nolint:gosec // only to read a key that was stored with it
	"crypto/sha512"
	"crypto/subtle"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"

	"golang.org/x/crypto/blowfish" //nolint:staticcheck // the format's key derivation is defined by it
	"golang.org/x/crypto/chacha20"
	"golang.org/x/crypto/ssh"
)

const (
	magic = "openssh-key-v1\x00"
	// maxRounds is minutes of work.
	maxRounds = 1 << 14
)

var errDamaged = errors.New("the key is damaged")

// envelope is the outside of a key, as OpenSSH's PROTOCOL.key describes it.
type envelope struct {
	Cipher, KDF     string
	KDFOptions      []byte
	Keys            uint32
	Public, Private []byte
	Tag             []byte `ssh:"rest"`
}

// scheme is a cipher that ssh-keygen -Z takes. open need not check the tag, since the key is checked afterwards.
type scheme struct {
	keySize, ivSize int
	open            func(key, iv []byte, e *envelope) ([]byte, error)
}

var schemes = map[string]scheme{
	"aes128-ctr": {16, 16, openCTR}, "aes192-ctr": {24, 16, openCTR}, "aes256-ctr": {32, 16, openCTR},
	"aes128-cbc": {16, 16, openCBC}, "aes192-cbc": {24, 16, openCBC}, "aes256-cbc": {32, 16, openCBC},
	"3des-cbc":               {24, des.BlockSize, openCBC},
	"aes128-gcm@openssh.com": {16, 12, openGCM}, "aes256-gcm@openssh.com": {32, 12, openGCM},
	"chacha20-poly1305@openssh.com": {64, 0, openChaCha},
}

// decryptOpenSSH takes off the encryption, and leaves the rest to x/crypto.
func decryptOpenSSH(data, passphrase []byte) (ssh.Signer, error) {
	var e envelope
	var kdf struct {
		Salt   []byte
		Rounds uint32
	}
	if ssh.Unmarshal(bytes.TrimPrefix(data, []byte(magic)), &e) != nil || e.KDF != "bcrypt" || ssh.Unmarshal(e.KDFOptions, &kdf) != nil {
		return nil, errDamaged
	}
	s, isKnown := schemes[e.Cipher]
	if !isKnown {
		return nil, fmt.Errorf("the cipher %q is not supported", e.Cipher)
	}
	if kdf.Rounds > maxRounds {
		return nil, fmt.Errorf("its %d rounds are over the limit of %d", kdf.Rounds, maxRounds)
	}
	secret := bcryptPBKDF(passphrase, kdf.Salt, kdf.Rounds, s.keySize+s.ivSize)
	plain, err := s.open(secret[:s.keySize], secret[s.keySize:], &e)
	if err != nil {
		return nil, err
	}
	if len(plain) < 8 || !bytes.Equal(plain[:4], plain[4:8]) {
		return nil, ErrWrongPassphrase
	}
	open := envelope{Cipher: "none", KDF: "none", Keys: e.Keys, Public: e.Public, Private: plain}
	return ssh.ParsePrivateKey(pem.EncodeToMemory(&pem.Block{Type: openSSHType, Bytes: append([]byte(magic), ssh.Marshal(open)...)}))
}

func openCTR(key, iv []byte, e *envelope) ([]byte, error) {
	block, err := aes.NewCipher(key)
	if err == nil {
		cipher.NewCTR(block, iv).XORKeyStream(e.Private, e.Private)
	}
	return e.Private, err
}

func openCBC(key, iv []byte, e *envelope) ([]byte, error) {
	newCipher := aes.NewCipher
	if len(iv) == des.BlockSize {
		newCipher = des.NewTripleDESCipher
	}
	block, err := newCipher(key)
	if err != nil || len(e.Private)%len(iv) != 0 {
		return nil, errDamaged
	}
	cipher.NewCBCDecrypter(block, iv).CryptBlocks(e.Private, e.Private)
	return e.Private, nil
}

func openGCM(key, iv []byte, e *envelope) ([]byte, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCM(block)
	if err != nil {
		return nil, err
	}
	plain, err := gcm.Open(nil, iv, bytes.Join([][]byte{e.Private, e.Tag}, nil), nil)
	if err != nil {
		return nil, ErrWrongPassphrase
	}
	return plain, nil
}

func openChaCha(key, _ []byte, e *envelope) ([]byte, error) {
	stream, err := chacha20.NewUnauthenticatedCipher(key[:chacha20.KeySize], make([]byte, chacha20.NonceSize))
	if err == nil {
		stream.SetCounter(1) // the first block makes the tag's key
		stream.XORKeyStream(e.Private, e.Private)
	}
	return e.Private, err
}

// bcryptPBKDF is PBKDF2 with bcryptHash for its function, and with the blocks' bytes interleaved.
// x/crypto keeps its own to itself.
func bcryptPBKDF(passphrase, salt []byte, rounds uint32, size int) []byte {
	const blockSize = 32
	secret, blocks, hashed := make([]byte, size), (size+blockSize-1)/blockSize, sha512.Sum512(passphrase)
	for n := range blocks {
		sum, link := make([]byte, blockSize), binary.BigEndian.AppendUint32(bytes.Clone(salt), uint32(n+1))
		for range rounds {
			link = bcryptHash(hashed, sha512.Sum512(link))
			subtle.XORBytes(sum, sum, link)
		}
		for at := n; at < size; at += blocks {
			secret[at] = sum[at/blocks]
		}
	}
	return secret
}

func bcryptHash(passphrase, salt [sha512.Size]byte) []byte {
	state, _ := blowfish.NewSaltedCipher(passphrase[:], salt[:]) // it fails only for an empty key
	for range 64 {
		blowfish.ExpandKey(salt[:], state)
		blowfish.ExpandKey(passphrase[:], state)
	}
	text := []byte("OxychromaticBlowfishSwatDynamite")
	for at := 0; at < len(text); at += blowfish.BlockSize {
		for range 64 {
			state.Encrypt(text[at:], text[at:])
		}
	}
	for at := 0; at < len(text); at += 4 {
		binary.LittleEndian.PutUint32(text[at:], binary.BigEndian.Uint32(text[at:]))
	}
	return text
}
