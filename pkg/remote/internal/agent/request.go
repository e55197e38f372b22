package agent

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/jobfile"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/reply"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	// maxSmallFile is the size up to which a file travels with its job, and saves a round trip.
	maxSmallFile = 64 << 10
	// maxSmallFiles bounds those of one job together.
	maxSmallFiles = 8 << 20
)

// Request is a job that is ready to send.
type Request struct {
	// ReuseFork lets the job follow others of its kind in one fork.
	ReuseFork bool
	// ConnectionAge, if it is set, has the host check that a new connection would be like this one.
	ConnectionAge time.Duration

	job     *record.Job
	bundle  *Bundle
	encoded []byte
}

// NewRequest reads the job's small files and encodes it. Its RemoteTmp must be set, and Dir only if it applies.
// With a transcript, the host also tells what the job's command prints.
func NewRequest(job *record.Job, bundle *Bundle, transcript *reply.Transcript) (*Request, error) {
	return newRequest(job, bundle, transcript, false)
}

// newRequest with isOnce is for RunOnce. That host cannot ask for files, and would take the end of its input for
// the loss of a stream's reader.
func newRequest(job *record.Job, bundle *Bundle, transcript *reply.Transcript, isOnce bool) (*Request, error) {
	var blobs bytes.Buffer
	files := value.NewDict(len(job.Files))
	for _, file := range job.Files {
		var offset any
		if isOnce || file.Size <= maxSmallFile && blobs.Len() < maxSmallFiles {
			offset = blobs.Len()
			if err := jobfile.Copy(&blobs, file); err != nil {
				return nil, err
			}
		}
		files.Set(file.Name, value.NewList(offset, int(file.Size)))
	}
	environment := value.NewDict(len(job.Environment))
	for _, name := range slices.Sorted(maps.Keys(job.Environment)) {
		environment.Set(name, job.Environment[name])
	}
	keep := job.Connection.KeepRemoteFiles
	var tail int
	if transcript.IsShown() && !isOnce {
		tail = transcript.Limit()
	}
	text, err := value.AppendJSON(nil, value.DictOf(
		"entry", job.Payload.Entry, "dir", job.Dir, "environment", environment, "files", files,
		"become", access.IsEnabled(job.Become),
		"job", value.DictOf(
			"module", job.Module, "args", job.Args.Clone(), "plan", job.Payload.Plan.Clone(),
			"check", job.Check, "diff", job.Diff, "no_log", job.NoLog, "copy_output", transcript != nil, "stream_tail", tail,
			"remote_tmp", job.Connection.RemoteTmp, "keep_remote_files", keep != nil && *keep)))
	if err != nil {
		return nil, err
	}
	return &Request{job: job, bundle: bundle, encoded: slices.Concat(text, []byte("\n"), blobs.Bytes())}, nil
}

func (r *Request) appendFrame(dst []byte, number uint32) []byte {
	kind := byte(kindJob)
	if r.ReuseFork {
		kind = kindTidyJob
	}
	return appendFrame(dst, kind, number, r.bundle.digest[:], encodeAge(r.ConnectionAge), r.encoded)
}

func encodeAge(age time.Duration) []byte {
	return binary.BigEndian.AppendUint32(nil, uint32(math.Ceil(age.Seconds())))
}
