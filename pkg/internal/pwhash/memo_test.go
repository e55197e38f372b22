package pwhash_test

import (
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/pwhash"
)

func TestMemoRepeatsOnlyWhatHashWould(t *testing.T) {
	var memo pwhash.Memo
	seen := map[string]bool{}
	for _, c := range []struct {
		password, salt string
		repeats        bool
	}{{"a", "s", false}, {"a", "s", true}, {"b", "s", false}, {"a", "t", false}, {"a", "", false}, {"a", "", false}} {
		hash, err := memo.Hash(c.password, "md5_crypt", pwhash.Options{Salt: c.salt})
		if err != nil || seen[hash] != c.repeats {
			t.Errorf("%+v: got %s (%v)", c, hash, err)
		}
		seen[hash] = true
	}
}
