package display

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
)

const (
	barWidth  = 20
	eraseLine = "\x1b[K"
	// slowAfter is how long a job runs before the bar may name its host, and maxSlow how many it names.
	slowAfter = time.Second
	maxSlow   = 3
)

// progressBar shows while results are outstanding. It leaves the cursor at the start of its line,
// so a message from elsewhere writes over it. Failing to draw is not worth a report.
type progressBar struct {
	out            io.Writer // nil if there is no bar
	done, expected int
	isShowing      bool
	running        sync.Map // of *runningJob. A job must not wait for the display's lock.
}

type runningJob struct {
	host  string
	began time.Time
}

// Running notes that a job is at work on a host, until ended is called.
func (d *Display) Running(host string) (ended func()) {
	job := &runningJob{host, time.Now()}
	d.bar.running.Store(job, nil)
	return func() { d.bar.running.Delete(job) }
}

// tick keeps the bar's times current while nothing else happens.
func (d *Display) tick() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.bar.out != nil {
		d.bar.draw()
		time.AfterFunc(time.Second, d.tick)
	}
}

func (b *progressBar) draw() {
	if b.out == nil || b.done >= b.expected {
		b.erase()
		return
	}
	// A line that wraps could not be erased, so wrapping is off while it is written.
	fmt.Fprintf(b.out, "%s\x1b[?7l%s\x1b[?7h\r", eraseLine, b.text(time.Now()))
	b.isShowing = true
}

func (b *progressBar) text(now time.Time) string {
	full := barWidth * b.done / b.expected
	text := fmt.Sprintf("[%s%s] %d/%d", strings.Repeat("#", full), strings.Repeat("-", barWidth-full), b.done, b.expected)
	var slow []*runningJob
	for key := range b.running.Range {
		if job := key.(*runningJob); now.Sub(job.began) >= slowAfter {
			slow = append(slow, job)
		}
	}
	if slow == nil {
		return text
	}
	slices.SortFunc(slow, func(a, b *runningJob) int { return cmp.Or(a.began.Compare(b.began), cmp.Compare(a.host, b.host)) })
	var names []string
	for _, job := range slow[:min(len(slow), maxSlow)] {
		names = append(names, fmt.Sprintf("%s (%v)", oneLine(job.host), now.Sub(job.began).Truncate(time.Second)))
	}
	if len(slow) > maxSlow {
		names = append(names, fmt.Sprint(len(slow)-maxSlow, " more"))
	}
	return text + " waiting for " + strings.Join(names, ", ")
}

func (b *progressBar) erase() {
	if b.isShowing {
		fmt.Fprint(b.out, eraseLine)
		b.isShowing = false
	}
}

func oneLine(text string) string {
	return strings.ReplaceAll(cli.Printable(text), "\n", `\n`)
}
