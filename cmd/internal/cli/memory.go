package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// headroom is how much more than usual the heap may grow between collections.
	headroom = 24 << 20
	// frugalUpTo is the heap past which frequent collections would cost more than the memory is worth.
	frugalUpTo = 200 << 20
)

// relaxCollector makes collections rare while the heap is small. A stage keeps little and
// allocates much, and would otherwise collect every few hosts. A short run never collects.
func relaxCollector(program Program) {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		paceCollector(0, program.HoldsInput)
	}
}

// paceCollector sets the next collection's goal, and does so again after it.
func paceCollector(live uint64, frugal bool) {
	const smallestHeap = 4 << 20 // the runtime counts any heap as at least this
	percent := uint64(100)
	if frugal && live < frugalUpTo {
		percent = 15
	}
	debug.SetGCPercent(int(percent + 100*headroom/max(live, smallestHeap)))
	runtime.AddCleanup(new(*int), func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		paceCollector(sample[0].Value.Uint64(), frugal)
	}, struct{}{})
}
