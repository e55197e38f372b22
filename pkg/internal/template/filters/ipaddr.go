package filters

import (
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pymath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/ipnet"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func ipaddrFilters() table {
	return table{
		"ipaddr": strict("?query ?version ?alias", ipaddrFilter(0)),
		"ipv4":   strict("?query", ipaddrFilter(4)),
		"ipv6":   strict("?query", ipaddrFilter(6)),
		"ipwrap": strict("?query", ipWrap),
	}
}

// address is an address or a network, as the user gave it.
type address struct {
	ipnet.Net
	text      string // which queries that only select give back
	hasPrefix bool
}

// parseAddress also reads an address's number. A version of 0 allows both.
func parseAddress(v any, version int) (a address, ok bool) {
	if !value.Truthy(v) || is[bool](v) {
		return a, false
	}
	a.text = value.Str(v)
	digits, bits, hasPrefix := strings.Cut(a.text, "/")
	a.hasPrefix = hasPrefix
	if number, isNumber := jinja.AsBig(numberOrWord(digits)); isNumber {
		a.Net, ok = netFromNumber(number, bits, hasPrefix, version)
		a.text = a.String()
	} else {
		a.Net, ok = ipnet.Parse(a.text)
	}
	return a, ok && (version == 0 || version == a.version())
}

func netFromNumber(number *big.Int, bitsText string, hasPrefix bool, version int) (ipnet.Net, bool) {
	for _, bitLen := range []int{32, 128} {
		bits, ok := bitLen, true
		if hasPrefix {
			bits, ok = numberOrWord(bitsText).(int)
		}
		if addr, fits := ipnet.FromNumber(number, bitLen); ok && fits && bits <= bitLen && (version != 6 || bitLen == 128) {
			return ipnet.From(addr, bits), true
		}
	}
	return ipnet.Net{}, false
}

func (a address) version() int {
	if a.Addr().Is4() {
		return 4
	}
	return 6
}

// isNetworkOnly reports whether the address names a network and cannot be a host's.
func (a address) isNetworkOnly() bool {
	return a.HostBits() > 1 && a.Addr() == a.First()
}

func (a address) plain() string {
	if a.hasPrefix {
		return a.String()
	}
	return ipnet.Format(a.Addr())
}

func ipaddrFilter(version int) runner {
	return func(c *jinja.Call, in any) (any, error) {
		if !is[string](in) && !is[*value.List](in) && !is[int](in) && !is[*big.Int](in) && !is[bool](in) {
			return nil, errors.New("want text, a number or a list, not " + value.TypeName(in))
		}
		version := version
		if version == 0 {
			version, _ = pymath.SmallInt(c.Arg(1, nil))
		}
		return queryAll(in, queryArg(c), version)
	}
}

func queryArg(c *jinja.Call) string {
	if c.Arg(0, nil) == nil {
		return ""
	}
	return value.Str(c.Arg(0, nil))
}

// queryAll gives false for what is no address, and drops every false answer from a list.
func queryAll(v any, query string, version int) (any, error) {
	if items, ok := value.Items(v); ok {
		answers, err := each.Try(items, func(item any) (any, error) { return queryAll(item, query, version) })
		return value.NewList(slices.DeleteFunc(answers, func(answer any) bool { return !value.Truthy(answer) })...), err
	}
	a, ok := parseAddress(v, version)
	if !ok {
		return false, nil
	}
	for _, answer := range []func(string) (any, bool){a.part, a.form, a.selection} {
		if result, known := answer(query); known {
			return result, nil
		}
	}
	return a.search(query)
}

// part answers the queries for one fact about an address.
func (a address) part(query string) (any, bool) {
	switch query {
	case "address", "ip":
		return onlyIf(!a.isNetworkOnly() || a.version() == 6, ipnet.Format(a.Addr())), true
	case "network", "network_id":
		return ipnet.Format(a.First()), true
	case "broadcast":
		return onlyIf(a.HostBits() > 1, ipnet.Format(a.Last())), true
	case "netmask":
		return ipnet.Format(a.Netmask()), true
	case "hostmask", "wildcard":
		return ipnet.Format(a.Hostmask()), true
	case "prefix":
		return a.Bits(), true
	case "size":
		return value.Int(a.Size()), true
	case "size_usable":
		unusable := []int64{1, 0, 2}[min(a.HostBits(), 2)]
		return value.Int(new(big.Int).Sub(a.Size(), big.NewInt(unusable))), true
	case "version":
		return a.version(), true
	case "bool":
		return true, true
	case "type":
		if a.HostBits() > 0 && a.Addr() == a.First() {
			return "network", true
		}
		return "address", true
	}
	return nil, false
}

// form answers the queries for another way to write an address.
func (a address) form(query string) (any, bool) {
	withMask := func(addr, mask netip.Addr) string { return ipnet.Format(addr) + " " + ipnet.Format(mask) }
	switch query {
	case "":
		return a.plain(), true
	case "cidr":
		return a.String(), true
	case "subnet", "network/prefix":
		return a.Network().String(), true
	case "net":
		return onlyIf(a.HostBits() > 0 && a.Addr() == a.First(), a.String()), true
	case "host":
		return onlyIf(!a.isNetworkOnly(), a.String()), true
	case "ip/prefix":
		return onlyIf(a.HostBits() > 0 && !a.isNetworkOnly(), a.String()), true
	case "ip_netmask":
		return onlyIf(a.HostBits() > 0 && !a.isNetworkOnly(), withMask(a.Addr(), a.Netmask())), true
	case "address/prefix", "host/prefix", "gateway", "gw", "hostnet", "router":
		if a.isNetworkOnly() || a.HostBits() > 1 && a.Addr() == a.Last() {
			return false, true
		}
		return a.String(), true
	case "network_netmask":
		return withMask(a.First(), a.Netmask()), true
	case "network_wildcard":
		return withMask(a.First(), a.Hostmask()), true
	}
	convert, ok := addressConversions[query]
	if !ok {
		return nil, false
	}
	return convert(a), true
}

var addressConversions = map[string]func(address) any{
	"int": address.asNumber, "revdns": address.asReverseName, "wrap": address.inBrackets,
	"ipv4": address.asVersion4, "ipv6": address.asVersion6, "6to4": address.as6to4,
}

func (a address) asNumber() any {
	if a.hasPrefix {
		return fmt.Sprintf("%d/%d", ipnet.Number(a.Addr()), a.Bits())
	}
	return value.Int(ipnet.Number(a.Addr()))
}

func (a address) asReverseName() any {
	labels, zone := strings.Split(a.Addr().String(), "."), ".in-addr.arpa."
	if a.version() == 6 {
		labels, zone = strings.Split(fmt.Sprintf("%x", a.Addr().AsSlice()), ""), ".ip6.arpa."
	}
	slices.Reverse(labels)
	return strings.Join(labels, ".") + zone
}

func (a address) inBrackets() any {
	switch {
	case a.version() == 4:
		return a.text
	case a.hasPrefix:
		return "[" + ipnet.Format(a.Addr()) + "]/" + strconv.Itoa(a.Bits())
	}
	return "[" + ipnet.Format(a.Addr()) + "]"
}

const mappedBits = 96 // before an IPv4 address inside an IPv6 one

func (a address) asVersion4() any {
	switch {
	case a.version() == 4:
		return a.text
	case a.Bits() >= mappedBits && ipnet.Within(a.Addr(), "::/96 ::ffff:0:0/96"):
		return ipnet.From(netip.AddrFrom4([4]byte(a.Addr().AsSlice()[12:])), a.Bits()-mappedBits).String()
	}
	return false
}

func (a address) asVersion6() any {
	if a.version() == 6 {
		return a.text
	}
	return ipnet.From(netip.AddrFrom16(a.Addr().As16()), a.Bits()+mappedBits).String()
}

func (a address) as6to4() any {
	switch bytes := a.Addr().AsSlice(); {
	case ipnet.Within(a.Addr(), "2002::/16"):
		return a.text
	case a.version() == 4 && (a.HostBits() == 0 || a.Addr() != a.First()) && (a.isPublic() || !ipnet.IsGlobal(a.Addr())):
		return fmt.Sprintf("2002:%x:%x::1/48", bytes[:2], bytes[2:])
	}
	return false
}

func (a address) isPublic() bool {
	_, isNetmask := ipnet.NetmaskBits(a.Addr())
	_, isHostmask := ipnet.HostmaskBits(a.Addr())
	return ipnet.IsGlobal(a.Addr()) && !a.Addr().IsMulticast() && !isNetmask && !isHostmask
}

// selection answers the queries that keep an address of some kind.
func (a address) selection(query string) (any, bool) {
	const multicast = "224.0.0.0/4 ff00::/8"
	switch query {
	case "public":
		return onlyIf(a.isPublic(), a.text), true
	case "private":
		return onlyIf(!ipnet.IsGlobal(a.Addr()), a.text), true
	case "lo", "loopback":
		return onlyIf(ipnet.Within(a.Addr(), "127.0.0.0/8 ::1/128"), a.text), true
	case "link-local":
		return onlyIf(ipnet.Within(a.Addr(), "169.254.0.0/16 fe80::/10"), a.text), true
	case "multicast", "unicast":
		isMulticast := ipnet.Within(a.First(), multicast) && ipnet.Within(a.Last(), multicast)
		return onlyIf(isMulticast == (query == "multicast"), a.text), true
	}
	return nil, false
}

// search answers the queries that look for an address in the network, or for the network in another.
func (a address) search(query string) (any, error) {
	if index, ok := new(big.Int).SetString(query, 10); ok {
		return a.nth(index), nil
	}
	if outer, ok := ipnet.Parse(query); ok {
		return onlyIf(outer.Covers(a.Net), a.text), nil
	}
	first, last := a.Usable()
	candidate, isNeighbour := map[string]netip.Addr{
		"first_usable": first, "last_usable": last, "next_usable": a.Addr().Next(), "previous_usable": a.Addr().Prev(),
	}[query]
	switch {
	case query == "peer":
		return a.peer()
	case !isNeighbour && query != "range_usable":
		return nil, fmt.Errorf("there is no query %q", query)
	case !a.hasPrefix:
		return nil, fmt.Errorf("%s needs an address with a prefix", query)
	case query == "range_usable":
		return onlyIf(a.HostBits() > 0, ipnet.Format(first)+"-"+ipnet.Format(last)), nil
	}
	return a.ifUsable(candidate), nil
}

func (a address) nth(index *big.Int) any {
	addr, ok := a.Nth(index)
	switch {
	case !a.hasPrefix:
		return a.plain()
	case a.HostBits() == 0:
		return a.text
	case !ok:
		return false
	}
	return ipnet.From(addr, a.Bits()).String()
}

func (a address) canUse(addr netip.Addr) bool {
	first, last := a.Usable()
	return first.Compare(addr) <= 0 && addr.Compare(last) <= 0
}

func (a address) ifUsable(addr netip.Addr) any {
	return onlyIf(a.HostBits() > 0 && a.canUse(addr), ipnet.Format(addr))
}

func (a address) peer() (any, error) {
	first, last := a.Usable()
	switch {
	case a.HostBits() != 1 && a.HostBits() != 2 || !a.canUse(a.Addr()):
		return nil, errors.New("only a host in a point-to-point network, such as a /30 or /31, has a peer")
	case a.Addr() == first:
		return ipnet.Format(last), nil
	}
	return ipnet.Format(first), nil
}

func ipWrap(c *jinja.Call, in any) (any, error) {
	if !is[string](in) && !is[*value.List](in) && !is[bool](in) {
		return nil, errors.New("want text or a list, not " + value.TypeName(in))
	}
	wrap := func(v any) (any, error) {
		if answer, err := queryAll(v, queryArg(c), 0); err != nil || !value.Truthy(answer) {
			return v, nil //nolint:nilerr // whatever the query does not select passes unchanged
		}
		return queryAll(v, "wrap", 0)
	}
	if items, ok := value.Items(in); ok {
		return listOrError(each.Try(items, wrap))
	}
	return wrap(in)
}
