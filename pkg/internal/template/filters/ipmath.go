package filters

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pymath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/ipnet"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func ipmathFilters() table {
	return table{
		"ipmath":              strict("amount", onStr(ipMath)),
		"nthhost":             strict("?query", onAddress(nthHost)),
		"next_nth_usable":     strict("offset", onAddress(nthUsable(+1))),
		"previous_nth_usable": strict("offset", onAddress(nthUsable(-1))),
		"ipsubnet":            strict("?query ?index", onAddress(ipSubnet)),
		"network_in_network":  strict("test", onAddress(holdsNetwork(false))),
		"network_in_usable":   strict("test", onAddress(holdsNetwork(true))),
		"reduce_on_network":   strict("network", reduceOnNetwork),
		"cidr_merge":          strict("?action", cidrMerge),
		"usable_range":        strict("", onStr(usableRange)),
		"slaac":               strict("?query", onAddress(slaac)),
		"ip4_hex":             strict("?delimiter", onStr(ip4Hex)),
		"ipcut":               strict("amount", onStr(ipCut)),
		"ipv6form":            strict("format", onStr(ipv6Form)),
	}
}

var errNoAddress = errors.New("want an IP address")

// onAddress makes a runner that gives false for what is no address or network.
func onAddress(run func(c *jinja.Call, a address) (any, error)) runner {
	return func(c *jinja.Call, in any) (any, error) {
		if a, ok := parseAddress(in, 0); ok {
			return run(c, a)
		}
		return false, nil
	}
}

// numberArg reads an integer of any size, which may be written as text.
func numberArg(c *jinja.Call, i int) (*big.Int, error) {
	whole, _ := pymath.IntOf(c.Arg(i, nil), 10)
	if n, ok := jinja.AsBig(whole); ok {
		return n, nil
	}
	return nil, errors.New("want a whole number as the argument")
}

func ipMath(c *jinja.Call, text string) (any, error) {
	amount, err := numberArg(c, 0)
	n, ok := ipnet.Parse(text)
	if err != nil || !ok {
		return nil, cmp.Or(err, errNoAddress)
	}
	return addressAfter(n.Addr(), amount)
}

func addressAfter(addr netip.Addr, offset *big.Int) (any, error) {
	sum, ok := ipnet.Add(addr, offset)
	if !ok {
		return nil, errors.New("the result lies outside the range of addresses")
	}
	return ipnet.Format(sum), nil
}

func nthHost(c *jinja.Call, a address) (any, error) {
	index, err := numberArg(c, 0)
	if err != nil {
		return false, nil //nolint:nilerr // as in Ansible
	}
	addr, ok := a.Nth(index)
	switch {
	case ok:
		return ipnet.Format(addr), nil
	case index.Sign() < 0:
		return nil, errors.New("the network has too few addresses")
	}
	return false, nil
}

func nthUsable(direction int64) func(*jinja.Call, address) (any, error) {
	return func(c *jinja.Call, a address) (any, error) {
		offset, err := numberArg(c, 0)
		if err != nil {
			return nil, err
		}
		addr, _ := ipnet.Add(a.Addr(), new(big.Int).Mul(offset, big.NewInt(direction)))
		return a.ifUsable(addr), nil
	}
}

func ipSubnet(c *jinja.Call, a address) (_ any, err error) {
	query := queryArg(c)
	bits, isLength := numberOrWord(query).(int)
	var index *big.Int
	if c.Arg(1, "x") != "x" {
		if index, err = numberArg(c, 1); err != nil {
			return nil, err
		}
	}
	switch {
	case query == "":
		return a.Network().String(), nil
	case !isLength:
		return positionIn(a, query)
	case bits > a.Addr().BitLen():
		return false, nil
	case a.HostBits() == 0:
		return supernet(a, bits, index)
	case index != nil:
		return subnet(a, bits, index), nil
	case bits < a.Bits():
		return nil, errors.New("the subnets would be larger than the network")
	}
	return new(big.Int).Lsh(big.NewInt(1), uint(bits-a.Bits())).String(), nil
}

// positionIn counts from 1 among the parts of the same size of a larger network.
func positionIn(a address, outerText string) (any, error) {
	outer, ok := parseAddress(outerText, 0)
	if !ok || !outer.Covers(a.Net) {
		return nil, errors.New("the query must be a prefix length, or a network that holds the input")
	}
	position := new(big.Int).Sub(ipnet.Number(a.First()), ipnet.Number(outer.First()))
	return position.Add(position.Rsh(position, uint(a.HostBits())), big.NewInt(1)).String(), nil
}

// supernet picks among the networks around a single address, from the prefix length bits onward.
func supernet(a address, bits int, index *big.Int) (any, error) {
	count, step := a.Bits()-bits, 0
	if index != nil {
		step = int(index.Int64())
	}
	if step < -count || step >= count || index != nil && !index.IsInt64() {
		return nil, errors.New("the address lies in no such network")
	}
	return ipnet.From(a.Addr(), bits+(step+count)%count).Network().String(), nil
}

func subnet(a address, bits int, index *big.Int) any {
	addr, ok := a.Nth(new(big.Int).Lsh(index, uint(a.Addr().BitLen()-bits)))
	if !ok {
		return false
	}
	return ipnet.From(addr, bits).String()
}

func holdsNetwork(usableOnly bool) func(*jinja.Call, address) (any, error) {
	return func(c *jinja.Call, outer address) (any, error) {
		inner, ok := parseAddress(c.Arg(0, nil), 0)
		return ok && outer.Covers(inner.Net) && (!usableOnly || outer.canUse(inner.First()) && outer.canUse(inner.Last())), nil
	}
}

func reduceOnNetwork(c *jinja.Call, in any) (any, error) {
	outer, ok := parseAddress(c.Arg(0, nil), 0)
	if !ok {
		return nil, errors.New("want a network as the argument")
	}
	return value.NewList(each.Where(pyvalue.Spread(in), func(item any) bool {
		inner, ok := parseAddress(item, 0)
		return ok && outer.Covers(inner.Net)
	})...), nil
}

func cidrMerge(c *jinja.Call, in any) (any, error) {
	nets, err := each.Try(pyvalue.Spread(in), func(item any) (ipnet.Net, error) {
		n, ok := ipnet.Parse(value.Str(item))
		if !ok {
			return n, errNoAddress
		}
		return n, nil
	})
	switch action := c.Arg(0, "merge"); {
	case err != nil:
		return nil, err
	case action == "merge":
		return value.ListOf(each.Map(ipnet.Merge(nets), ipnet.Net.String)), nil
	case action != "span":
		return nil, errors.New("the action must be merge or span")
	case len(nets) == 0:
		return nil, nil //nolint:nilnil // the span of nothing is none
	}
	span := nets[0]
	for _, n := range nets[1:] {
		for span = span.Network(); !span.Covers(n); span = ipnet.From(span.Addr(), span.Bits()-1).Network() {
			if span.Bits() == 0 {
				return nil, errors.New("a span cannot hold both IPv4 and IPv6")
			}
		}
	}
	return span.String(), nil
}

func usableRange(_ *jinja.Call, text string) (any, error) {
	n, ok := ipnet.Parse(text)
	if !ok || n.Addr() != n.First() {
		return nil, errors.New("want an address, or a network with no host bits set")
	}
	size := 1 << min(n.HostBits(), 32)
	if err := jinja.CheckItems(size); err != nil {
		return nil, err
	}
	all, addr := make([]any, size), n.Addr()
	for i := range all {
		all[i], addr = addr.String(), addr.Next()
	}
	return value.DictOf("usable_ips", value.NewList(all...), "number_of_ips", size), nil
}

func slaac(c *jinja.Call, a address) (any, error) {
	const universalBit = 0x02
	mac, ok := parseMAC(c.Arg(0, ""))
	if !ok || a.version() != 6 {
		return false, nil
	}
	interfaceID := []byte{mac[0] ^ universalBit, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]}
	return addressAfter(a.First(), new(big.Int).SetBytes(interfaceID))
}

func ip4Hex(c *jinja.Call, text string) (any, error) {
	addr, ok := ipnet.ParseAddr(text)
	if !ok || !addr.Is4() {
		return nil, errors.New("want an IPv4 address")
	}
	return strings.ReplaceAll(fmt.Sprintf("% x", addr.AsSlice()), " ", queryArg(c)), nil
}

// ipCut keeps the first bits of an address, or the last, and prints them in groups counted from the left.
func ipCut(c *jinja.Call, text string) (any, error) {
	amount, isNumber := pymath.SmallInt(c.Arg(0, nil))
	addr, ok := ipnet.ParseAddr(text)
	if !ok || !isNumber {
		return nil, errors.New("want an IP address, and a number of bits")
	}
	bits := fmt.Sprintf("%0*b", addr.BitLen(), ipnet.Number(addr))
	if amount < 0 {
		bits = bits[max(0, len(bits)+amount):]
	} else {
		bits = bits[:min(len(bits), amount)]
	}
	if addr.Is4() {
		return groupBits(bits, 8, 10, "."), nil
	}
	return groupBits(bits, 16, 16, ":"), nil
}

func groupBits(bits string, size, base int, separator string) string {
	var groups []string
	for group := range slices.Chunk([]byte(bits), size) {
		n, _ := strconv.ParseUint(string(group), 2, size)
		groups = append(groups, strconv.FormatUint(n, base))
	}
	return strings.Join(groups, separator)
}

func ipv6Form(c *jinja.Call, text string) (any, error) {
	addr, err := netip.ParseAddr(text)
	switch format := c.Arg(0, nil); {
	case err != nil:
		return nil, errNoAddress
	case format == "expand":
		return addr.StringExpanded(), nil
	case format == "x509" && addr.Is6():
		return groupBits(fmt.Sprintf("%0128b", ipnet.Number(addr)), 16, 16, ":"), nil
	case format == "compress" || format == "x509":
		return addr.String(), nil
	}
	return nil, errors.New("the format must be compress, expand or x509")
}
