package filters

import (
	"net/netip"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/ipnet"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func ipTests() table {
	anyAddress := netip.Addr.IsValid
	return table{
		"ip":               networkTest(anyAddress),
		"ipv4":             networkTest(netip.Addr.Is4),
		"ipv6":             networkTest(netip.Addr.Is6),
		"ip_address":       addressTest(anyAddress),
		"ipv4_address":     addressTest(netip.Addr.Is4),
		"ipv6_address":     addressTest(netip.Addr.Is6),
		"ipv4_netmask":     maskTest(ipnet.NetmaskBits),
		"ipv4_hostmask":    maskTest(ipnet.HostmaskBits),
		"ipv6_ipv4_mapped": addressTest(netip.Addr.Is4In6),
		"ipv6_sixtofour":   blockTest("2002::/16"),
		"ipv6_teredo":      blockTest("2001::/32"),
		"loopback":         blockTest("127.0.0.0/8 ::1/128"),
		"multicast":        blockTest("224.0.0.0/4 ff00::/8"),
		"unspecified":      blockTest("0.0.0.0/32 ::/128"),
		"reserved":         blockTest("240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9"),
		"public":           addressTest(isPublicAddress),
		"private":          addressTest(isPrivateAddress),
		"in_network":       strict("network", func(c *jinja.Call, in any) (any, error) { return isSubnet(in, c.Arg(0, nil)), nil }),
		"subnet_of":        strict("network_b", func(c *jinja.Call, in any) (any, error) { return isSubnet(in, c.Arg(0, nil)), nil }),
		"supernet_of":      strict("network_b", func(c *jinja.Call, in any) (any, error) { return isSubnet(c.Arg(0, nil), in), nil }),
		"in_any_network":   strict("networks", networkCountTest(func(count int) bool { return count > 0 })),
		"in_one_network":   strict("networks", networkCountTest(func(count int) bool { return count == 1 })),
		"mac":              strict("", onText(pure(isMAC))),
	}
}

// exactNetwork reads an address, or a network with no host bits set.
func exactNetwork(v any) (ipnet.Net, bool) {
	text := value.Str(v)
	if addr, err := netip.ParseAddr(text); err == nil {
		return ipnet.From(addr, addr.BitLen()), true // without its zone
	}
	n, ok := ipnet.Parse(text)
	return n, ok && n.Addr() == n.First()
}

func networkTest(holds func(netip.Addr) bool) *jinja.Function {
	return strict("", onStr(pure(func(text string) bool {
		n, ok := exactNetwork(text)
		return ok && holds(n.Addr())
	})))
}

func addressTest(holds func(netip.Addr) bool) *jinja.Function {
	return strict("", onStr(pure(func(text string) bool {
		addr, err := netip.ParseAddr(text)
		return err == nil && holds(addr.WithZone(""))
	})))
}

func blockTest(blocks string) *jinja.Function {
	return addressTest(func(addr netip.Addr) bool { return ipnet.Within(addr.Unmap(), blocks) })
}

func maskTest(read func(netip.Addr) (int, bool)) *jinja.Function {
	return addressTest(func(mask netip.Addr) bool {
		bits, ok := read(mask)
		return ok && mask.Is4() && !mask.IsUnspecified() && bits > 0
	})
}

func isPublicAddress(addr netip.Addr) bool {
	return ipnet.IsGlobal(addr.Unmap()) && !ipnet.Within(addr, "3fff::/20")
}

// isPrivateAddress leaves out the carriers' shared space, which is neither public nor private.
func isPrivateAddress(addr netip.Addr) bool {
	return !isPublicAddress(addr) && !ipnet.Within(addr.Unmap(), "100.64.0.0/10")
}

func isSubnet(inner, outer any) bool {
	a, ok1 := exactNetwork(inner)
	b, ok2 := exactNetwork(outer)
	return ok1 && ok2 && b.Covers(a)
}

func networkCountTest(holds func(count int) bool) runner {
	return func(c *jinja.Call, in any) (any, error) {
		return holds(len(each.Where(pyvalue.Spread(c.Arg(0, nil)), func(network any) bool { return isSubnet(in, network) }))), nil
	}
}

func isMAC(text string) bool {
	const forms = `H{2}(?:[:-]H{2}){5}|H{4}\.H{4}\.H{4}|H{12}`
	return matchesHex(forms, text)
}
