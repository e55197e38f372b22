package ipnet

import (
	"net/netip"
	"slices"
	"strings"
)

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
