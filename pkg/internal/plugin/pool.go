package plugin

import (
	"context"
	"runtime"
	"sync"
	"time"
)

const (
	maxPooled = 256
	// A caller waits this long for each worker that there is before it adds one. A new worker must import
	// its plugins again, so it pays only where calls are slow.
	waitPerWorker = 10 * time.Millisecond
)

// pool holds the workers that are used again and again.
type pool struct {
	ready chan struct{} // one token for each idle worker

	mu      sync.Mutex
	idle    []*Worker // the one that was used last is taken first
	size    int
	forking bool
	moves   int // counts the workers that have come back or been added
}

// waitingWorker is the key of the pooled worker whose request is being served.
type waitingWorker struct{}

// Do makes a call on a worker that is used again, within the bridge's timeout. A call made with a handler's
// context goes to the worker that is waiting for that handler.
func (b *Bridge) Do(ctx context.Context, call *Call) (any, error) {
	if w, nested := ctx.Value(waitingWorker{}).(*Worker); nested {
		return w.Do(ctx, call)
	}
	w, err := b.borrow(ctx)
	if err != nil {
		return nil, err
	}
	defer b.pool.giveBack(w)
	return b.DoOn(context.WithValue(ctx, waitingWorker{}, w), w, call)
}

func (b *Bridge) borrow(ctx context.Context) (*Worker, error) {
	p := &b.pool
	for {
		p.mu.Lock()
		size, moves, forking := p.size, p.moves, p.forking
		p.mu.Unlock()
		if size > 0 || forking {
			select {
			case <-p.ready:
				return p.takeIdle(), nil
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			case <-time.After(time.Duration(max(size, 1)) * waitPerWorker):
			}
		}
		if p.startGrowing(moves) {
			w, err := b.Fork(ctx, "templating")
			p.finishGrowing(err == nil)
			return w, err
		}
	}
}

func (p *pool) takeIdle() *Worker {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return w
}

// startGrowing allows a worker for each processor, and more only if none has come back during the wait.
func (p *pool) startGrowing(movesBefore int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.forking || p.size == maxPooled || p.size >= runtime.GOMAXPROCS(0) && p.moves != movesBefore {
		return false
	}
	p.forking = true
	return true
}

func (p *pool) finishGrowing(grown bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forking = false
	if grown {
		p.size++
		p.moves++
	}
}

func (p *pool) giveBack(w *Worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w.link.broken != nil {
		p.size--
		return
	}
	p.moves++
	p.idle = append(p.idle, w)
	p.ready <- struct{}{}
}
