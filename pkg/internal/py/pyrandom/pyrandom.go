// Package pyrandom draws the numbers that Python's random.Random draws from the same seed.
package pyrandom

import (
	"crypto/rand"
	"crypto/sha512"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"

	"gonum.org/v1/gonum/mathext/prng"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Rand is a source of choices. It is not safe for concurrent use.
type Rand struct {
	word func() uint32
}

// New returns a source for a seed, which is a number, text or bytes. Nil gives the system's, which is fit for passwords.
func New(seed any) (*Rand, error) {
	var n *big.Int
	switch seed := seed.(type) {
	case nil:
		return &Rand{word: systemWord}, nil
	case bool:
		if seed {
			return New(1)
		}
		return New(0)
	case int:
		n = big.NewInt(int64(seed))
	case *big.Int:
		n = seed
	case float64:
		n = new(big.Int).SetUint64(uint64(floatHash(seed)))
	case value.Bytes:
		return New(string(seed))
	case string:
		digest := sha512.Sum512([]byte(seed))
		n = new(big.Int).SetBytes(append([]byte(seed), digest[:]...))
	default:
		return nil, fmt.Errorf("a seed must be a number or text, not %s", value.TypeName(seed))
	}
	twister := prng.NewMT19937()
	twister.SeedFromKeys(words(n))
	return &Rand{word: twister.Uint32}, nil
}

func systemWord() uint32 {
	var word [4]byte
	rand.Read(word[:])
	return binary.BigEndian.Uint32(word[:])
}

// words splits the magnitude of n into 32-bit words, the lowest first.
func words(n *big.Int) []uint32 {
	key := make([]uint32, max(1, (n.BitLen()+31)/32))
	raw := n.FillBytes(make([]byte, 4*len(key)))
	for i := range key {
		key[i] = binary.BigEndian.Uint32(raw[len(raw)-4*(i+1):])
	}
	return key
}

// floatHash is Python's hash(f): its exact value modulo the prime 2**61 - 1.
func floatHash(f float64) int64 {
	const primeBits, hashOfInfinity = 61, 314159
	hash := int64(hashOfInfinity)
	if !math.IsInf(f, 0) && !math.IsNaN(f) {
		fraction, exponent := math.Frexp(math.Abs(f))
		mantissa := uint64(fraction * (1 << 53))
		turn := ((exponent-53)%primeBits + primeBits) % primeBits
		hash = int64(mantissa<<turn&(1<<primeBits-1) | mantissa>>(primeBits-turn))
	}
	if f >= 0 {
		return hash
	}
	if hash == 1 {
		return -2 // Python keeps -1 for errors
	}
	return -hash
}

// Below returns a number from 0 up to, but not including, n, which must be positive.
func (r *Rand) Below(n int) int {
	return int(r.BelowBig(big.NewInt(int64(n))).Int64())
}

// BelowBig is Below for a number of any size.
func (r *Rand) BelowBig(n *big.Int) *big.Int {
	raw := make([]byte, (n.BitLen()+31)/32*4)
	for {
		for end, left := len(raw), n.BitLen(); left > 0; end, left = end-4, left-32 {
			binary.BigEndian.PutUint32(raw[end-4:], r.word()>>max(0, 32-left))
		}
		if drawn := new(big.Int).SetBytes(raw); drawn.Cmp(n) < 0 {
			return drawn
		}
	}
}

// Shuffle reorders items in place.
func (r *Rand) Shuffle(items []any) {
	for i := len(items) - 1; i > 0; i-- {
		j := r.Below(i + 1)
		items[i], items[j] = items[j], items[i]
	}
}
