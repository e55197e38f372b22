package knownhosts

import (
	"crypto/ed25519"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"golang.org/x/crypto/ssh"
)

// Whatever a file holds, a key that is added to it is found, at once and by the next reader.
func FuzzAddedKeyIsFound(f *testing.F) {
	for _, text := range []string{"", "no newline", "|1|AAAA|AAAA x y\n@revoked\n@cert-authority * a b\r\n", "\x00,, ! \xff\n\n"} {
		f.Add(text, false)
		f.Add(text, true)
	}
	key, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public())
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string, hashed bool) {
		path, name := filepath.Join(t.TempDir(), "known_hosts"), Name("web", 2222)
		writer, reader := New(path), New(path)
		for _, err := range []error{os.WriteFile(path, []byte(text), 0o600), writer.Refresh(), writer.Add(name, key, hashed), reader.Refresh()} {
			if err != nil {
				t.Fatal(err)
			}
		}
		found := writer.Lookup(name)
		if !slices.ContainsFunc(found, func(e Entry) bool { return e.Marker == HostKey && reflect.DeepEqual(e.Key, key) }) {
			t.Errorf("the key is not among %v", found)
		}
		if again := reader.Lookup(name); !reflect.DeepEqual(found, again) {
			t.Errorf("the writer finds %v, a reader %v", found, again)
		}
		if writer.Add("*", key, hashed) == nil {
			t.Error("a pattern was recorded as a host")
		}
	})
}
