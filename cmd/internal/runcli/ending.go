package runcli

import (
	"fmt"
	"os"

	"github.com/fleetpipe/fleetpipe/pkg/event"
)

// conclude is the sink that sets the exit status and rewrites the retry file.
func (r *Run) conclude(e event.Event) error {
	var list []byte
	for _, recap := range e.Recaps {
		r.session.RaiseFor(recap.Status)
		if recap.Status.IsFailure() {
			list = append(list, recap.Host+"\n"...)
		}
	}
	if e.Kind != event.RunEnded || r.retryFile == "" {
		return nil
	}
	if err := os.WriteFile(r.retryFile, list, 0o666); err != nil {
		return fmt.Errorf("--retry-file: %w", err)
	}
	return nil
}
