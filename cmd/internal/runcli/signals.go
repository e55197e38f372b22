package runcli

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// listenForSignals makes the first SIGINT or SIGTERM drain the run, and the second end its jobs.
// SIGHUP only ever drains: a terminal that goes away sends several.
func (r *Run) listenForSignals() {
	drained := make(chan struct{})
	r.Drain, r.drain = drained, sync.OnceFunc(func() { close(drained) })

	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	r.stopSignals = sync.OnceFunc(func() {
		signal.Stop(signals)
		close(signals)
	})
	go r.handleSignals(signals)
}

func (r *Run) handleSignals(signals <-chan os.Signal) {
	count := 0
	for received := range signals {
		r.drain()
		if received != syscall.SIGHUP {
			count++
		}
		if count > 1 {
			r.stopSignals() // so that a third one kills the program
			r.session.Cancel()
			r.session.Notice("ending the running jobs")
			return
		}
		r.session.Notice("starting nothing new, and waiting for the running jobs; a second SIGINT or SIGTERM ends them")
	}
}
