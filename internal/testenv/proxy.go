package testenv

import (
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Proxy relays TCP on loopback, and misbehaves as a network does when told to.
type Proxy struct {
	Addr string
	Port int

	target                 string
	delay, drops, accepted atomic.Int64

	mu   sync.Mutex
	open []*relay
}

// relay is one connection through a Proxy.
type relay struct {
	client, server net.Conn
	frozen         atomic.Bool
}

// listen takes a free port on loopback.
func listen(t testing.TB) (net.Listener, *net.TCPAddr) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	return listener, listener.Addr().(*net.TCPAddr)
}

// NewProxy starts a proxy to target, which is host:port. It ends with the test.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, address := listen(t)
	p := &Proxy{Addr: address.String(), Port: address.Port, target: target}
	var accepting sync.WaitGroup
	accepting.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.admit(client)
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		p.Cut()
	})
	return p
}

// SetDelay holds back all data by a time in each direction.
func (p *Proxy) SetDelay(oneWay time.Duration) {
	p.delay.Store(int64(oneWay))
}

// DropNext closes the next n connections as soon as they arrive.
func (p *Proxy) DropNext(n int) {
	p.drops.Store(int64(n))
}

// Accepted counts the connections so far, dropped ones included.
func (p *Proxy) Accepted() int {
	return int(p.accepted.Load())
}

// Freeze silently discards all further data of the open connections.
func (p *Proxy) Freeze() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.open {
		r.frozen.Store(true)
	}
}

// Cut closes the open connections.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.open {
		r.close()
	}
}

// CutOne closes one open connection, if there is any; pick may be any natural number.
func (p *Proxy) CutOne(pick int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.open) > 0 {
		p.open[pick%len(p.open)].close()
	}
}

func (r *relay) close() {
	_, _ = r.client.Close(), r.server.Close()
}

func (p *Proxy) admit(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.accepted.Add(1)
	if p.drops.Add(-1) >= 0 {
		_ = client.Close()
		return
	}
	server, err := net.Dial("tcp", p.target) //nolint:noctx // loopback answers at once
	if err != nil {
		_ = client.Close()
		return
	}
	r := &relay{client: client, server: server}
	p.open = append(p.open, r)
	go p.carry(r, server, client)
	go p.carry(r, client, server)
}

// carry moves data one way. A delay adds latency without lowering throughput.
func (p *Proxy) carry(r *relay, to, from net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	queue := make(chan packet, 1024)
	go func() {
		defer close(queue)
		buffer := make([]byte, 32<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			if !r.frozen.Load() {
				queue <- packet{slices.Clone(buffer[:n]), time.Now().Add(time.Duration(p.delay.Load()))}
			}
		}
	}()
	for next := range queue {
		time.Sleep(time.Until(next.due))
		_, _ = to.Write(next.data) // the other direction notices the end
	}
	r.close()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open = slices.DeleteFunc(p.open, func(other *relay) bool { return other == r })
}
