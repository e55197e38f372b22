package plugin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// maxMessage bounds one line from Python.
const maxMessage = 256 << 20

var errLost = errors.New("the plugin's process is gone")

// link is Go's end of one socket. fleetpipe_plugins/channel.py describes the protocol.
type link struct {
	bridge *Bridge
	conn   *net.UnixConn
	lines  *bufio.Scanner
	buffer []byte
	dirs   int   // how many of the index's Python has been told
	broken error // once it is set, the two ends no longer agree on whose turn it is
}

func newLink(b *Bridge, conn *net.UnixConn) *link {
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, maxMessage)
	return &link{bridge: b, conn: conn, lines: lines}
}

func (l *link) do(ctx context.Context, call *Call) (any, error) {
	if err := l.updateSearch(ctx); err != nil {
		return nil, err
	}
	return l.request(ctx, call)
}

// updateSearch tells Python of the roles and playbooks that have been loaded since the last call.
func (l *link) updateSearch(ctx context.Context) error {
	index := l.bridge.Content
	dirs, playbookDirs := index.CountDirs()
	if dirs+playbookDirs == l.dirs {
		return nil
	}
	l.dirs = dirs + playbookDirs
	all, ofPlaybooks := index.Dirs()
	args := value.DictOf("dirs", value.ListOf(all), "playbook_dirs", value.ListOf(ofPlaybooks))
	_, err := l.request(ctx, &Call{Name: "runtime.search", Args: args})
	return err
}

func (l *link) request(ctx context.Context, call *Call) (any, error) {
	args, err := encode(call.Args, call.Types, 0)
	if err != nil {
		return nil, err
	}
	return l.exchange(ctx, call, value.DictOf("ask", call.Name, "with", args))
}

// exchange sends a message, and serves Python's requests until the answer comes.
func (l *link) exchange(ctx context.Context, call *Call, message *value.Dict) (any, error) {
	if l.broken != nil {
		return nil, l.broken
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	stop := context.AfterFunc(ctx, func() { _ = l.conn.SetDeadline(time.Unix(1, 0)) })
	answer, err := l.converse(ctx, call, message)
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		l.broken = err
		return nil, err
	}
	if raised := value.Field[*value.Dict](answer, "error"); raised != nil {
		return nil, call.errorFrom(raised)
	}
	result, _ := answer.Get("value")
	return decode(result, call.Types)
}

func (l *link) converse(ctx context.Context, call *Call, message *value.Dict) (answer *value.Dict, err error) {
	for err = l.send(message); err == nil; {
		if message, err = l.receive(); err != nil {
			break
		}
		switch {
		case message.Has("tell"):
			l.reply(ctx, call, value.Field[string](message, "tell"), message)
		case message.Has("ask"):
			err = l.send(l.reply(ctx, call, value.Field[string](message, "ask"), message))
		default:
			return message, nil
		}
	}
	return nil, err
}

// reply runs the handler of a message, and returns the answer to it.
func (l *link) reply(ctx context.Context, call *Call, name string, message *value.Dict) *value.Dict {
	result, err := decode(value.Field[*value.Dict](message, "with"), call.Types)
	if err == nil {
		args, _ := result.(*value.Dict)
		result, err = l.bridge.serve(ctx, call, name, args)
	}
	if err == nil {
		result, err = encode(result, call.Types, 0)
	}
	if err == nil {
		return value.DictOf("value", result)
	}
	raised, _ := errors.AsType[*Error](err)
	return value.DictOf("error", value.DictOf("message", err.Error(), "unreachable", raised != nil && raised.Unreachable))
}

func (l *link) send(message *value.Dict) (err error) {
	if l.broken != nil { // a nested call has failed
		return l.broken
	}
	if l.buffer, err = value.AppendJSON(l.buffer[:0], message); err != nil {
		return err
	}
	if _, err = l.conn.Write(append(l.buffer, '\n')); err != nil {
		return errLost
	}
	return nil
}

func (l *link) receive() (*value.Dict, error) {
	if !l.lines.Scan() {
		if errors.Is(l.lines.Err(), bufio.ErrTooLong) {
			return nil, fmt.Errorf("its answer is larger than the limit of %d MiB", maxMessage>>20)
		}
		return nil, errLost
	}
	parsed, err := value.ParseJSON(l.lines.Text())
	if broken, ok := errors.AsType[*value.JSONError](err); ok && broken.CutOff {
		return nil, errLost
	}
	if err != nil {
		return nil, fmt.Errorf("its answer cannot be read: %w", err)
	}
	message, _ := parsed.(*value.Dict)
	return message, nil
}

func (l *link) close(cause error) {
	l.broken = cause
	_ = l.conn.Close() // nothing is waiting to be written
}
