package pwhash

import (
	"bytes"
	"crypto/md5" //nolint:gosec // the scheme that the user asks for
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"hash"
	"slices"
)

func md5Crypt(password []byte, o Options) (string, error) {
	const magic, rounds = "$1$", 1000
	h, salt := md5.New(), []byte(o.Salt) //nolint:gosec // as above
	parts := [][]byte{password, []byte(magic), salt, cycle(sum(h, password, salt, password), len(password))}
	for n := len(password); n > 0; n >>= 1 {
		if n&1 == 1 {
			parts = append(parts, []byte{0})
		} else {
			parts = append(parts, password[:1])
		}
	}
	digest := stretch(h, sum(h, parts...), password, salt, rounds)
	return magic + o.Salt + "$" + encode(digest, []int{0, 6, 12, 1, 7, 13, 2, 8, 14, 3, 9, 15, 4, 10, 5, 11}), nil
}

func sha256Crypt(password []byte, o Options) (string, error) {
	return shaCrypt(sha256.New(), "$5$", password, o, append(interleaved(10, 2), 31, 30)), nil
}

func sha512Crypt(password []byte, o Options) (string, error) {
	return shaCrypt(sha512.New(), "$6$", password, o, append(interleaved(21, 1), 63)), nil
}

// interleaved is the order in which SHA-crypt prints a digest: a byte from each third, in rotation.
func interleaved(third, turn int) (order []int) {
	for i := range third {
		for place := range 3 {
			order = append(order, i+third*((place+i*turn)%3))
		}
	}
	return order
}

func shaCrypt(h hash.Hash, prefix string, password []byte, o Options, order []int) string {
	const impliedRounds = 5000
	salt := []byte(o.Salt)
	alternate := sum(h, password, salt, password)
	parts := [][]byte{password, salt, cycle(alternate, len(password))}
	for n := len(password); n > 0; n >>= 1 {
		if n&1 == 1 {
			parts = append(parts, alternate)
		} else {
			parts = append(parts, password)
		}
	}
	digest := sum(h, parts...)
	password = cycle(sum(h, bytes.Repeat(password, len(password))), len(password))
	salt = cycle(sum(h, bytes.Repeat(salt, 16+int(digest[0]))), len(salt))
	if o.Rounds != impliedRounds {
		prefix += fmt.Sprintf("rounds=%d$", o.Rounds)
	}
	return prefix + o.Salt + "$" + encode(stretch(h, digest, password, salt, o.Rounds), order)
}

// stretch is the slow loop that MD5-crypt and SHA-crypt share.
func stretch(h hash.Hash, digest, password, salt []byte, rounds int) []byte {
	var input []byte
	for round := range rounds {
		first, last := digest, password
		if round%2 == 1 {
			first, last = last, first
		}
		input = append(input[:0], first...)
		if round%3 != 0 {
			input = append(input, salt...)
		}
		if round%7 != 0 {
			input = append(input, password...)
		}
		input = append(input, last...)
		h.Reset()
		h.Write(input)
		digest = h.Sum(digest[:0])
	}
	return digest
}

func sum(h hash.Hash, parts ...[]byte) []byte {
	h.Reset()
	for _, part := range parts {
		h.Write(part)
	}
	return h.Sum(nil)
}

// cycle repeats data up to size bytes.
func cycle(data []byte, size int) []byte {
	return bytes.Repeat(data, size/len(data)+1)[:size]
}

// encode is crypt's base 64: three bytes at a time, in the given order, lowest bits first.
func encode(digest []byte, order []int) string {
	var text []byte
	for group := range slices.Chunk(order, 3) {
		bits := 0
		for _, i := range group {
			bits = bits<<8 | int(digest[i])
		}
		for range len(group) + 1 {
			text = append(text, alphabet[bits%len(alphabet)])
			bits /= len(alphabet)
		}
	}
	return string(text)
}
