// Package ipnet does arithmetic on IP addresses and networks, and reads and prints them as
// Python's netaddr does.
package ipnet

import (
	"cmp"
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Net is an address with a prefix length. The address need not be the first of its network.
type Net struct {
	netip.Prefix
}

// From returns addr with a prefix length.
func From(addr netip.Addr, bits int) Net {
	return Net{netip.PrefixFrom(addr, bits)}
}

// ParseAddr reads an address with no prefix and no zone.
func ParseAddr(text string) (netip.Addr, bool) {
	addr, err := netip.ParseAddr(text)
	return addr, err == nil && addr.Zone() == ""
}

// Parse reads an address, perhaps followed by a slash and a prefix length, a netmask or a hostmask.
func Parse(text string) (Net, bool) {
	address, suffix, hasSuffix := strings.Cut(text, "/")
	addr, ok := ParseAddr(address)
	if !ok || !hasSuffix {
		return From(addr, addr.BitLen()), ok
	}
	bits, err := strconv.Atoi(strings.TrimSpace(suffix))
	if err != nil {
		mask, _ := ParseAddr(suffix)
		if bits, ok = NetmaskBits(mask); !ok {
			bits, ok = HostmaskBits(mask)
		}
		ok = ok && mask.BitLen() == addr.BitLen()
	}
	n := From(addr, bits)
	return n, ok && n.IsValid()
}

// NetmaskBits returns the prefix length that a mask such as 255.255.0.0 stands for.
func NetmaskBits(mask netip.Addr) (int, bool) {
	bits := 0
	if number := Number(mask); number.Sign() > 0 {
		bits = mask.BitLen() - int(number.TrailingZeroBits())
	}
	return bits, mask.IsValid() && From(mask, bits).Netmask() == mask
}

// HostmaskBits returns the prefix length that a mask such as 0.0.255.255 stands for.
func HostmaskBits(mask netip.Addr) (int, bool) {
	bits := mask.BitLen() - Number(mask).BitLen()
	return bits, mask.IsValid() && From(mask, bits).Hostmask() == mask
}

// Number returns an address as an integer.
func Number(addr netip.Addr) *big.Int {
	return new(big.Int).SetBytes(addr.AsSlice())
}

// FromNumber returns the address of 32 or 128 bits with that number, if there is one.
func FromNumber(n *big.Int, bitLen int) (netip.Addr, bool) {
	if n.Sign() < 0 || n.BitLen() > bitLen {
		return netip.Addr{}, false
	}
	return netip.AddrFromSlice(n.FillBytes(make([]byte, bitLen/8)))
}

// Add returns the address that lies offset after addr, if there is one.
func Add(addr netip.Addr, offset *big.Int) (netip.Addr, bool) {
	sum := Number(addr)
	return FromNumber(sum.Add(sum, offset), addr.BitLen())
}

// Format prints an address. As in C, ::a.b.c.d keeps its dots.
func Format(addr netip.Addr) string {
	if bytes := addr.As16(); addr.Is6() && [12]byte(bytes[:12]) == [12]byte{} && bytes[12]|bytes[13] != 0 {
		return "::" + netip.AddrFrom4([4]byte(bytes[12:])).String()
	}
	return addr.String()
}

func (n Net) String() string {
	return Format(n.Addr()) + "/" + strconv.Itoa(n.Bits())
}

// HostBits returns the number of bits after the prefix.
func (n Net) HostBits() int {
	return n.Addr().BitLen() - n.Bits()
}

// Size returns the number of addresses.
func (n Net) Size() *big.Int {
	return new(big.Int).Lsh(big.NewInt(1), uint(n.HostBits()))
}

// Network returns n with its host bits cleared.
func (n Net) Network() Net {
	return Net{n.Masked()}
}

// First returns the network's own address.
func (n Net) First() netip.Addr {
	return n.Masked().Addr()
}

// Last returns the highest address in the network.
func (n Net) Last() netip.Addr {
	return n.withHostBitsSet(n.Addr().AsSlice())
}

// Hostmask returns the address in which only the host bits are set.
func (n Net) Hostmask() netip.Addr {
	return n.withHostBitsSet(make([]byte, n.Addr().BitLen()/8))
}

// Netmask returns the address in which only the bits of the prefix are set.
func (n Net) Netmask() netip.Addr {
	return From(From(n.Addr(), 0).Last(), n.Bits()).First()
}

func (n Net) withHostBitsSet(bytes []byte) netip.Addr {
	for i := range bytes {
		bytes[i] |= 0xff >> max(0, n.Bits()-8*i)
	}
	addr, _ := netip.AddrFromSlice(bytes)
	return addr
}

// Usable returns the range that hosts may take. Networks of one or two addresses give up none.
func (n Net) Usable() (first, last netip.Addr) {
	if n.HostBits() <= 1 {
		return n.First(), n.Last()
	}
	return n.First().Next(), n.Last().Prev()
}

// Nth returns an address of the network; a negative index counts from its end.
func (n Net) Nth(index *big.Int) (netip.Addr, bool) {
	if index.Sign() < 0 {
		index = new(big.Int).Add(index, n.Size())
	}
	addr, ok := Add(n.First(), index)
	return addr, ok && n.Contains(addr)
}

// Covers reports whether all of other lies inside n.
func (n Net) Covers(other Net) bool {
	return n.Bits() <= other.Bits() && n.Contains(other.Addr())
}

// Merge returns the fewest networks that cover the same addresses, in order.
func Merge(nets []Net) (merged []Net) {
	for _, n := range slices.SortedStableFunc(slices.Values(nets), func(a, b Net) int {
		return cmp.Or(a.First().Compare(b.First()), a.Bits()-b.Bits())
	}) {
		for len(merged) > 0 {
			both, ok := join(merged[len(merged)-1], n)
			if !ok {
				break
			}
			merged, n = merged[:len(merged)-1], both
		}
		merged = append(merged, n)
	}
	return merged
}

// join returns the network that is exactly a and b together, if there is one. b does not start before a.
func join(a, b Net) (Net, bool) {
	if a.Covers(b) {
		return a.Network(), true
	}
	parent := From(b.Addr(), b.Bits()-1)
	return parent.Network(), a.Bits() == b.Bits() && parent.Covers(a)
}

// Blocks of IANA's special-purpose registries.
const (
	notGlobal = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 " +
		"192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 " +
		"::/127 ::ffff:0:0/96 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10"
	globalAfterAll = "192.0.0.9/32 192.0.0.10/32 " +
		"2001:1::1/128 2001:1::2/128 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28"
)

// Within reports whether addr lies in any of the blocks, which are valid and separated by spaces.
func Within(addr netip.Addr, blocks string) bool {
	return slices.ContainsFunc(strings.Fields(blocks), func(block string) bool { return netip.MustParsePrefix(block).Contains(addr) })
}

// IsGlobal reports whether IANA lists addr as reachable from anywhere.
func IsGlobal(addr netip.Addr) bool {
	return !Within(addr, notGlobal) || Within(addr, globalAfterAll)
}
