// Package daemon keeps connections and interpreters warm from one program's run to the next.
//
// A [Server] holds a [remote.Pool] behind a Unix socket that only its user can reach. [Dial]
// returns a [remote.Executor] that sends jobs there. The server makes a [remote.Runner] for each
// client from that client's own directory, environment and terminal, so the results are those that
// the client would have got by itself. Whatever the server cannot take, the client does run itself.
package daemon

import (
	"encoding/json"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
)

// greetingLimit is how long either side waits for the other's first message.
const greetingLimit = 5 * time.Second

// kind says what a message is. Messages are lines of JSON.
type kind string

// A client opens with hello, query or stop, each of which is answered with status.
const (
	kindHello  kind = "hello"
	kindQuery  kind = "query"
	kindStop   kind = "stop"
	kindStatus kind = "status"
)

// After hello, a message with an ID is a call or the answer to one. A query then shows that the daemon still works.
const (
	kindRun      kind = "run"   // answered by done or declined
	kindTaken    kind = "taken" // sent before a run starts, to learn whether the client is still there
	kindReset    kind = "reset"
	kindCancel   kind = "cancel"  // of a run, which is still answered
	kindAbandon  kind = "abandon" // every run that has not reached its host
	kindDone     kind = "done"
	kindDeclined kind = "declined" // the job was not started
	kindBye      kind = "bye"      // declines every call that is open
	kindPrompt   kind = "prompt"   // from the server, answered by done
	kindLog      kind = "log"
)

type message struct {
	Kind kind   `json:"kind"`
	ID   uint64 `json:"id,omitempty"`

	Options *remote.Options `json:"options,omitempty"`
	Status  *Status         `json:"status,omitempty"`
	Build   build           `json:"build,omitzero"`
	Umask   int             `json:"umask,omitempty"`

	Host    string      `json:"host,omitempty"`
	Job     *record.Job `json:"job,omitempty"`
	Watched bool        `json:"watched,omitempty"` // the job's context has a remote.Watch

	Ending   record.Status `json:"ending,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`
	Final    bool          `json:"final,omitempty"`
	// Data is a result or a typed answer. Either may hold what JSON can't: NaN, or bytes that are not UTF-8.
	Data []byte `json:"data,omitempty"`

	Text   string      `json:"text,omitempty"` // a question, why it has no answer, or a line for the log
	Secret bool        `json:"secret,omitempty"`
	Level  slog.Level  `json:"level,omitempty"` // in hello, the least that the client wants
	Attrs  [][2]string `json:"attrs,omitempty"`
}

// Status is what a daemon says of itself.
type Status struct {
	PID         int    `json:"pid"`
	Version     string `json:"version"`
	Uptime      int    `json:"uptime"` // in seconds
	Connections int    `json:"connections"`
	Clients     int    `json:"clients"`
	Jobs        int    `json:"jobs"`
}

func umask() int {
	mask := syscall.Umask(0o077) // there is no way to only read it
	syscall.Umask(mask)
	return mask
}

// peer is one end of a connection. Any goroutine may send; one receives.
type peer struct {
	conn    *net.UnixConn
	decoder *json.Decoder
	sending sync.Mutex

	lastID atomic.Uint64
	calls  sync.Map      // the channel for each awaited answer, by its ID
	gone   chan struct{} // closed by the receiver when no more answers will come
}

func newPeer(conn *net.UnixConn) *peer {
	return &peer{conn: conn, decoder: json.NewDecoder(conn), gone: make(chan struct{})}
}

func (p *peer) send(m *message) error {
	line, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return p.write(line)
}

// write sends a whole line or fails. The other side acts only on whole messages.
func (p *peer) write(line []byte) error {
	p.sending.Lock()
	defer p.sending.Unlock()
	n, err := p.conn.Write(append(line, '\n'))
	if n >= len(line) {
		return nil
	}
	_ = p.conn.CloseWrite() // a later bye would wrongly say that the job of a lost answer had not started
	return err
}

func (p *peer) receive() (*message, error) {
	m := &message{}
	return m, p.decoder.Decode(m)
}

// expect gives m an ID, and returns the channel for its answer. The caller must delete that ID from calls.
func (p *peer) expect(m *message) <-chan *message {
	answer := make(chan *message, 1)
	m.ID = p.lastID.Add(1)
	p.calls.Store(m.ID, answer)
	return answer
}

// wait returns nil if the other side went without answering.
func (p *peer) wait(answer <-chan *message) *message {
	select {
	case m := <-answer:
		return m
	case <-p.gone:
		if len(answer) == 0 {
			return nil
		}
		return <-answer
	}
}

// ask sends m and waits for the answer, or nil.
func (p *peer) ask(m *message) *message {
	answer := p.expect(m)
	defer p.calls.Delete(m.ID)
	if p.send(m) != nil {
		return nil
	}
	return p.wait(answer)
}

func (p *peer) deliver(m *message) {
	if answer, isAwaited := p.calls.LoadAndDelete(m.ID); isAwaited {
		answer.(chan *message) <- m
	}
}
