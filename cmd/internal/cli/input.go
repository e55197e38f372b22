package cli

import (
	"errors"
	"fmt"
	"iter"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Input is the mix-in for a program that reads records.
type Input struct {
	AllowEmpty bool `help:"Succeed when stdin holds no records."`
}

func (i *Input) input() *Input { return i }

// Records reads stdin as it arrives. An error ends the sequence.
func (s *Session) Records() iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		if IsTerminal(s.Stdin) {
			hint := fmt.Sprintf("pipe records in, as in the example at the end of %s --help", s.program)
			yield(nil, diag.WithHint(errors.New("stdin is a terminal, not a stream of records"), hint))
			return
		}
		isEmpty := true
		for r, err := range record.NewReader(s.Stdin, "stdin").All() {
			isEmpty = false
			if !yield(r, err) {
				return
			}
		}
		if isEmpty && !s.allowEmpty {
			hint := "an earlier stage may have failed; if no hosts is fine, pass --allow-empty"
			if s.Given("inventory") {
				hint += "; to use the inventory of the settings, add < /dev/null"
			}
			yield(nil, diag.WithHint(errors.New("stdin holds no records"), hint))
		}
	}
}
