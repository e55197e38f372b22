package display

import (
	"fmt"
	"io"
	"strings"
)

const (
	barWidth  = 20
	eraseLine = "\x1b[K"
)

// progressBar shows while results are outstanding. It leaves the cursor at the start of its line,
// so a message from elsewhere writes over it. Failing to draw is not worth a report.
type progressBar struct {
	out            io.Writer // nil if there is no bar
	done, expected int
	isShowing      bool
}

func (b *progressBar) draw() {
	if b.out == nil || b.done >= b.expected {
		b.erase()
		return
	}
	full := barWidth * b.done / b.expected
	fmt.Fprintf(b.out, "[%s%s] %d/%d%s\r", strings.Repeat("#", full), strings.Repeat("-", barWidth-full), b.done, b.expected, eraseLine)
	b.isShowing = true
}

func (b *progressBar) erase() {
	if b.isShowing {
		fmt.Fprint(b.out, eraseLine)
		b.isShowing = false
	}
}
