package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// relaxCollector makes collections rare while the heap is small, for as long as its result is alive.
// A stage keeps little and allocates much, and would otherwise collect every few hosts.
//
// A ballast does that: memory that is never touched, and so never resident, but that the collector
// counts. Allocating one starts a collection, so it waits for the first, which short runs never reach.
func relaxCollector() (ballast *[]byte) {
	const firstAt32MiB, usual = 800, 100 // percentages; the first collection comes at so much of 4 MiB
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	ballast = new([]byte)
	debug.SetGCPercent(firstAt32MiB)
	runtime.AddCleanup(new(*int), func(ballast *[]byte) {
		*ballast = make([]byte, 24<<20)
		debug.SetGCPercent(usual)
	}, ballast)
	return ballast
}
