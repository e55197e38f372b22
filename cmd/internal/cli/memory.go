package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is how much more than usual the heap may grow between collections.
const headroom = 24 << 20

// relaxCollector makes collections rare while the heap is small. A stage keeps little and
// allocates much, and would otherwise collect every few hosts. A short run never collects.
func relaxCollector(program Program) {
	growth := uint64(100)
	if program.HoldsInput {
		growth = 15
	}
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		paceCollector(0, growth)
	}
}

// paceCollector lets the heap grow by a percentage and the headroom, now and after each collection.
func paceCollector(live, growth uint64) {
	const smallestHeap = 4 << 20 // the runtime counts any heap as at least this
	debug.SetGCPercent(int(growth + 100*headroom/max(live, smallestHeap)))
	runtime.AddCleanup(new(*int), func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		paceCollector(sample[0].Value.Uint64(), growth)
	}, struct{}{})
}
