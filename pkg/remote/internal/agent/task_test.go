package agent

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// FuzzHostFrames checks that whatever a host sends, nothing is written but the one permitted download.
func FuzzHostFrames(f *testing.F) {
	offer := appendFrame(appendFrame(nil, kindOffer, 1, []byte("\xff\xffd")), kindData, 1, []byte("content"))
	f.Add(offer)
	f.Add(appendFrame(bytes.Clone(offer), kindEnd, 1))
	f.Add(append(bytes.Clone(offer), offer...))
	f.Add(appendFrame(nil, kindOffer, 1, []byte("\x00\x00../d")))
	f.Add(appendFrame(appendFrame(nil, kindWant, 1, []byte("f")), kindExit, 1))
	f.Fuzz(func(t *testing.T, stream []byte) {
		dir := t.TempDir()
		running := &task{
			job:   &record.Job{Files: []record.File{{Name: "f"}}, Downloads: []record.Download{{Name: "d", Path: filepath.Join(dir, "copy")}}},
			abort: func(error) {}, done: make(chan struct{}), replies: make(chan func(context.Context), 1),
		}
		a := &Agent{tasks: map[uint32]*task{1: running}}
		running.finish(a.dispatch(bytes.NewReader(stream)))
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Name() != "copy" {
				t.Errorf("%s was left behind", entry.Name())
			}
		}
	})
}
