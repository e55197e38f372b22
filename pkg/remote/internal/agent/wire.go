package agent

import (
	"encoding/binary"
	"errors"
	"io"
)

// A frame is a kind, a task number and a length, then the body. fleetpipe_agent/wire.py is the other end.
const (
	headerSize = 9
	// maxBody bounds a frame from a host, which sends no more than 64 KiB at a time.
	maxBody = 1 << 17
)

// Frames for the host.
const (
	kindSource  = 'S' // a file's digest, and its content as raw deflate
	kindBundle  = 'B' // a zip's digest; then what to preload, and each file's hex digest and path, between NULs
	kindJob     = 'J' // a zip's digest, the connection's age in seconds or 0 (32 bits), one line of JSON, and the small files
	kindTidyJob = 'R' // the same, for a job that may reuse the fork of an earlier one of its kind
	kindCheck   = 'C' // the connection's age alone; the answer is kindStaleConnection, or else kindStale
	kindKill    = 'K' // end the task's process group
	kindVerdict = 'V' // a download is in place: "changed" or nothing
	kindQuit    = 'Q' // exit, as at the end of input
)

// Frames from the host.
const (
	kindStdout          = '1'
	kindStderr          = '2'
	kindPrinted         = 'P' // the byte 1 or 2, and a piece of that stream of a command that the task runs
	kindExit            = 'X' // the task's status, in one byte
	kindSignalled       = 'Z' // the signal that ended the task, in one byte
	kindStaleConnection = 'L' // not started: a new connection would differ from this one
	kindStale           = 'T' // not started: a new interpreter would differ from this one
	kindBusy            = 'Y' // not started: why the host could not fork
	kindWant            = 'W' // the name of a job's file to stream to the host
	kindOffer           = 'O' // the 16-bit mode and the name of a download, whose content follows
)

// Frames that go either way.
const (
	kindData = 'D' // a piece of a file
	kindEnd  = 'E' // the end of a file, or why it failed
)

var errProtocol = errors.New("the host's interpreter sent something unintelligible")

type frame struct {
	kind   byte
	number uint32
	body   []byte
}

func appendFrame(dst []byte, kind byte, number uint32, body ...[]byte) []byte {
	size := 0
	for _, part := range body {
		size += len(part)
	}
	dst = binary.BigEndian.AppendUint32(append(dst, kind), number)
	dst = binary.BigEndian.AppendUint32(dst, uint32(size))
	for _, part := range body {
		dst = append(dst, part...)
	}
	return dst
}

func readFrame(r io.Reader) (frame, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return frame{}, err
	}
	size := binary.BigEndian.Uint32(header[5:])
	if size > maxBody {
		return frame{}, errProtocol
	}
	f := frame{header[0], binary.BigEndian.Uint32(header[1:]), make([]byte, size)}
	_, err := io.ReadFull(r, f.body)
	return f, err
}
