// Package hostname reads the ways that an inventory names hosts: addresses, ports and ranges.
package hostname

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
)

// Split takes the port, or 0, off a host name or address that may hold ranges. If text is
// neither, it comes back whole and ok is false. IPv6 needs brackets to have a port.
func Split(text string) (host string, port int, ok bool) {
	host = text
	if colon := strings.LastIndexByte(text, ':'); colon >= 0 && IsDigits(text[colon+1:]) {
		before := text[:colon]
		number, err := strconv.Atoi(text[colon+1:])
		switch {
		case err != nil:
		case len(before) > 2 && before[0] == '[' && before[len(before)-1] == ']':
			host, port = before[1:len(before)-1], number
		case !strings.Contains(withoutRanges(before), ":"):
			host, port = before, number
		}
	}
	if plain := withoutRanges(host); !isDomainName(plain) && !isIPv6(plain) {
		return text, 0, false
	}
	return host, port, true
}

// Short returns inventory_hostname_short: the first label of a name, or the whole of an address.
func Short(name string) string {
	if _, err := netip.ParseAddr(name); err == nil {
		return name
	}
	short, _, _ := strings.Cut(name, ".")
	return short
}

// IsLocal reports whether name stands for the controller even when no inventory lists it.
func IsLocal(name string) bool {
	return name == "localhost" || name == "127.0.0.1" || name == "::1"
}

// HasDottedPort reports whether name is an IPv6 address, a dot and a port, as Ansible 1 wrote it.
func HasDottedPort(name string) bool {
	address, port, found := strings.Cut(name, ".")
	return found && IsDigits(port) && isIPv6(address)
}

// IsDigits reports whether text is one or more ASCII digits.
func IsDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// withoutRanges puts a digit in the place of each well-formed range.
func withoutRanges(text string) string {
	var plain strings.Builder
	for {
		before, rest, opened := strings.Cut(text, "[")
		inside, after, closed := strings.Cut(rest, "]")
		if !opened && plain.Len() == 0 {
			return text
		}
		if !closed || !isRange(inside) {
			return plain.String() + text
		}
		plain.WriteString(before + "0")
		text = after
	}
}

func isRange(inside string) bool {
	bounds := strings.Split(inside, ":")
	if len(bounds) != 2 && (len(bounds) != 3 || !IsDigits(bounds[2])) {
		return false
	}
	isHex := func(bound string) bool { return bound != "" && strings.Trim(bound, "0123456789abcdefABCDEF") == "" }
	return isHex(bounds[0]) && isHex(bounds[1]) || letterIndex(bounds[0]) >= 0 && letterIndex(bounds[1]) >= 0
}

func isDomainName(text string) bool {
	for label := range strings.SplitSeq(text, ".") {
		if label == "" || label[0] == '-' || strings.HasSuffix(label, "-") || strings.HasSuffix(label, "_") ||
			strings.ContainsFunc(label, func(r rune) bool { return r != '-' && !pytext.IsWord(r) }) {
			return false
		}
	}
	return true
}

func isIPv6(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.Is6() && address.Zone() == ""
}
