package ipnet_test

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/ipnet"
)

func TestMergeKeepsTheAddressesAndLeavesNothingToJoin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	address := func(last int) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, byte(last)}) }
	for range 500 {
		var nets []ipnet.Net
		for range random.IntN(20) {
			nets = append(nets, ipnet.From(address(random.IntN(64)), 29+random.IntN(4)))
		}
		merged := ipnet.Merge(nets)
		for last := range 64 {
			holds := func(n ipnet.Net) bool { return n.Contains(address(last)) }
			if slices.ContainsFunc(nets, holds) != slices.ContainsFunc(merged, holds) {
				t.Fatalf("%v and %v differ on %v", nets, merged, address(last))
			}
		}
		for i := 1; i < len(merged); i++ {
			a, b := merged[i-1], merged[i]
			if !a.Last().Less(b.First()) || a.Bits() == b.Bits() && ipnet.From(a.Addr(), a.Bits()-1).Covers(b) {
				t.Fatalf("%v still has %v beside %v", nets, a, b)
			}
		}
	}
}
