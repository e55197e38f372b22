package become

import (
	"io"
	"strings"
)

// stream is one output of a become program. Either may hold its prompt.
type stream struct {
	reader io.Reader
	// pending delivers what the read under way gives, or "" at the end. It is nil once that end was received.
	pending <-chan string
	err     error // that ended it

	begun bool
	heard string // since the command began, or the password was sent
}

func listenTo(reader io.Reader) *stream {
	s := &stream{reader: reader}
	s.readOn()
	return s
}

func (s *stream) readOn() {
	text := make(chan string, 1)
	s.pending = text
	go func() {
		buffer := make([]byte, 4096)
		var n int
		n, s.err = io.ReadAtLeast(s.reader, buffer, 1)
		text <- string(buffer[:n])
	}()
}

// hear takes in what pending gave. All that comes before the begin mark is the login's noise.
func (s *stream) hear(text, begin string) {
	s.pending = nil
	s.heard += text
	for strings.Contains(s.heard, begin) { // a terminal shows it twice
		_, s.heard, _ = strings.Cut(s.heard, begin)
		s.begun = true
	}
}

// question returns the line that the program has left open, if any.
func (s *stream) question() string {
	if !s.begun {
		return ""
	}
	return strings.TrimSpace(s.heard[strings.LastIndexByte(s.heard, '\n')+1:])
}

// Read goes on where the dialogue stopped listening.
func (s *stream) Read(p []byte) (int, error) {
	if s.pending != nil {
		text := <-s.pending
		s.pending, s.reader = nil, io.MultiReader(strings.NewReader(text), s.reader)
	}
	if s.err != nil {
		return 0, s.err
	}
	return s.reader.Read(p)
}
