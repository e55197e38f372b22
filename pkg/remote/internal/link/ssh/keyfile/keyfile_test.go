package keyfile

import (
	"encoding/pem"
	"errors"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
)

func TestReadsWhatSSHReads(t *testing.T) {
	testenv.Need(t, "openssl")
	s := testenv.NewServer(t)
	makers := []string{
		"ssh-keygen -q -N secret -t ecdsa -m PKCS8 -f key",
		"ssh-keygen -q -N secret -t ecdsa -m PEM -f key",
		"ssh-keygen -q -N secret -t rsa -b 1024 -m PKCS8 -f key",
		"openssl ecparam -name prime256v1 -genkey -out key",
		"openssl ecparam -name secp384r1 -genkey | openssl pkcs8 -topk8 -v2 des3 -passout pass:secret -out key",
		"openssl ecparam -name secp384r1 -genkey | openssl pkcs8 -topk8 -scrypt -passout pass:secret -out key",
	}
	for name := range strings.FieldsSeq(s.Run("ssh", "-Q", "cipher")) {
		makers = append(makers, "ssh-keygen -q -N secret -t ed25519 -a 2 -f key -Z "+name)
	}
	for _, maker := range makers {
		want := s.Run("sh", "-c", "PATH=/usr/bin:/bin; umask 077; rm -f key key.pub; "+maker+" && ssh-keygen -y -P secret -f key")
		data := []byte(s.Read("key"))
		signer, err := Parse(data)
		if _, isLocked := errors.AsType[*ssh.PassphraseMissingError](err); isLocked {
			if _, err := Decrypt(data, "wrong"); !errors.Is(err, ErrWrongPassphrase) {
				t.Errorf("%s: a wrong passphrase gave %v", maker, err)
			}
			signer, err = Decrypt(data, "secret")
		}
		if err != nil || !strings.HasPrefix(want, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))) {
			t.Errorf("%s: got another key, or %v", maker, err)
		}
	}
}

func TestACutKeyIsAnError(t *testing.T) {
	s := testenv.NewServer(t)
	for _, flags := range [][]string{{"-Z", "aes128-cbc", "-a", "1"}, {"-t", "ecdsa", "-m", "PKCS8"}} {
		block, _ := pem.Decode([]byte(s.Read(s.Keygen("key"+flags[0], append(flags, "-N", "secret")...))))
		for size := 0; size < len(block.Bytes); size += 7 {
			cut := pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: slices.Clone(block.Bytes[:size])})
			if _, err := Decrypt(cut, "secret"); err == nil {
				t.Errorf("%q: the first %d bytes gave a key", flags, size)
			}
		}
	}
}
