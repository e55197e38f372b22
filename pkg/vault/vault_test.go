package vault_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

func Example() {
	sealed, _ := vault.Encrypt([]byte("s3cret"), []byte("password"), "prod")
	plain, err := vault.KeyringOf("another", "password").Decrypt(sealed)
	fmt.Println(vault.IsEncrypted(sealed), string(plain), err)
	// Output: true s3cret <nil>
}

// ansible-vault wrote this, with the password "pw" and the salt "ssssssss".
const recorded = "$ANSIBLE_VAULT;1.1;AES256\n" +
	"373337333733373337333733373337330a3361393962653961613665616461373137386435396163\n" +
	"30333930313532333465616163643964393331303730333462333766323534323664343536313361\n" +
	"650a3133333737313738376263613934363961353335656161633765393238643061\n"

func TestSameBytesAsAnsible(t *testing.T) {
	if got, err := vault.EncryptWithSalt([]byte("x"), []byte("pw"), []byte("ssssssss"), ""); string(got) != recorded {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestPaddingAroundABlock(t *testing.T) {
	for _, length := range []int{0, 1, 15, 16, 17} {
		want := bytes.Repeat([]byte{1}, length)
		sealed, _ := vault.Encrypt(want, []byte("pw"), "")
		if got, err := vault.KeyringOf("pw").Decrypt(sealed); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%d bytes: got %v, %v", length, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	if _, err := (*vault.Keyring)(nil).Decrypt([]byte(recorded)); !errors.Is(err, vault.ErrNoPassword) {
		t.Errorf("no keyring: %v", err)
	}
	for data, want := range map[string]string{
		strings.Replace(recorded, "3061\n", "3062\n", 1): "none of the vault passwords",
		recorded[:len(recorded)-5]:                       "damaged",
		strings.Replace(recorded, "AES256", "AES", 1):    "not supported",
		"junk": "does not start",
	} {
		if _, err := vault.KeyringOf("pw").Decrypt([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAsksOnlyForTheLabelNeededAndOnlyOnce(t *testing.T) {
	var asked []string
	keys, err := vault.NewKeyring(vault.Options{IDs: []string{"dev@prompt", "prod@prompt"}, Prompt: func(question string) ([]byte, error) {
		asked = append(asked, question)
		return []byte("pw"), nil
	}})
	if err != nil || asked != nil {
		t.Fatal(err, asked)
	}
	for _, want := range []string{"one", "two"} {
		sealed, _ := vault.Encrypt([]byte(want), []byte("pw"), "prod")
		if got, err := keys.Decrypt(sealed); string(got) != want {
			t.Errorf("got %q, %v", got, err)
		}
	}
	if len(asked) != 1 || !strings.Contains(asked[0], "prod") {
		t.Errorf("asked %q", asked)
	}
}

func TestPasswordFileFromWindows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a@b")
	if err := os.WriteFile(path, []byte("\xff\xfep\x00w\x00\r\x00\n\x00"), 0o600); err != nil {
		t.Fatal(err)
	}
	keys, err := vault.NewKeyring(vault.Options{PasswordFiles: []string{path}})
	if got, openErr := keys.Decrypt([]byte(recorded)); string(got) != "x" {
		t.Errorf("got %q, %v, %v", got, err, openErr)
	}
}

func FuzzDecrypt(f *testing.F) {
	f.Add([]byte(recorded))
	f.Add([]byte("$ANSIBLE_VAULT;1.2;AES256;a\n0a0a"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if plain, err := vault.KeyringOf("pw").Decrypt(data); err == nil && string(plain) != "x" {
			t.Errorf("forged data opened as %q", plain)
		}
	})
}
