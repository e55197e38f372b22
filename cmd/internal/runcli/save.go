package runcli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/cmd/internal/display"
	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// saver writes a run's records to a file as they come, whatever stdout shows.
type saver struct {
	session *cli.Session
	target  outputFile
	file    *os.File
	hosts   tally
	isLost  bool
}

// take is a sink. A full disk is reported, but abandons no change that is half rolled out.
func (s *saver) take(e event.Event) error {
	if s.isLost {
		return nil
	}
	if err := s.save(e); err != nil {
		s.isLost = true
		s.session.Fail(fmt.Errorf("--save: the file is incomplete: %w", err))
	}
	return nil
}

func (s *saver) save(e event.Event) error {
	switch e.Kind {
	case event.Output:
		return s.write(display.LineRecords(e)...)
	case event.Result:
		s.hosts.of(e.Record.Host).left++
		s.hosts.count(e.Record)
		return s.write(e.Record)
	case event.RunEnded:
		return cmp.Or(s.write(s.hosts.corrections(e)...), s.file.Close())
	default:
		return nil
	}
}

func (s *saver) write(records ...*record.Record) (err error) {
	if s.file == nil {
		s.file, err = s.target.create()
	}
	for _, r := range records {
		if err == nil {
			err = record.NewWriter(s.file).Write(r)
		}
	}
	return err
}
