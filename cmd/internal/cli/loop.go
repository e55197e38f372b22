package cli

import (
	"iter"
	"runtime"
	"sync"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// lookAhead bounds the records that are read but not yet written.
const lookAhead = 64

// inFlight is one record on its way through Map.
type inFlight struct {
	record *record.Record
	text   []byte // the record's line, unless a filter will print it
	err    error
	done   sync.WaitGroup
}

// Map is the read-act-write loop. It calls act on all cores and prints the results in input order.
// A nil result prints nothing; the first error ends the loop, after all that came before it.
func (s *Session) Map(in iter.Seq2[*record.Record, error], act func(*record.Record) (*record.Record, error)) error {
	waiting, ordered := make(chan *inFlight, lookAhead), make(chan *inFlight, lookAhead)
	spare := make(chan []byte, 2*lookAhead)
	stop := make(chan struct{})
	defer close(stop)
	go feed(in, waiting, ordered, stop)
	for range runtime.GOMAXPROCS(0) {
		go func() {
			for next := range waiting {
				s.perform(next, act, spare)
			}
		}()
	}
	for next := range ordered {
		next.done.Wait()
		if err := s.print(next); err != nil {
			return err
		}
		s.CountFinished(1)
		select {
		case spare <- next.text[:0]:
		default:
		}
	}
	return nil
}

func feed(in iter.Seq2[*record.Record, error], waiting, ordered chan<- *inFlight, stop <-chan struct{}) {
	defer close(waiting)
	defer close(ordered)
	for r, err := range in {
		next := &inFlight{record: r, err: err}
		next.done.Add(1)
		select {
		case ordered <- next:
			waiting <- next
		case <-stop:
			return
		}
	}
}

func (s *Session) perform(next *inFlight, act func(*record.Record) (*record.Record, error), spare <-chan []byte) {
	defer next.done.Done()
	if next.err == nil {
		next.record, next.err = act(next.record)
	}
	if next.err != nil || next.record == nil || s.Filtered() {
		return
	}
	select {
	case next.text = <-spare:
	default:
	}
	var object *value.Dict
	if object, next.err = next.record.Dict(); next.err == nil {
		next.text, next.err = appendLine(next.text, object, value.JSONStyle{})
	}
}

func (s *Session) print(next *inFlight) error {
	switch {
	case next.err != nil || next.record == nil:
		return next.err
	case s.Filtered():
		return s.Write(next.record)
	}
	s.RaiseForRecord(next.record)
	return s.WriteData(next.text)
}
