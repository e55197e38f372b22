package display

import (
	"cmp"
	"io"
	"regexp"
	"strings"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/pkg/event"
)

// Screen returns where callback plugins print: among the text, or on stderr if stdout is for records.
// A stdout callback takes the display's place, unless a flag has asked for something that only the display does.
func (d *Display) Screen() event.Screen {
	text, isText := d.format.(*textFormat)
	isText = isText && !d.options.Silent
	screen := event.Screen{Colour: isText && text.palette != nil}
	colours := regexp.MustCompile(`\\u001b(\[[0-9;]*m)`) // as Printable leaves them
	screen.Print = func(printed string, toStderr bool) error {
		defer d.Pause()()
		defer d.bar.draw()
		out := d.session.Out()
		if toStderr || !isText {
			out = d.session.Stderr
		}
		if printed = cli.Printable(strings.ReplaceAll(printed, "\r\n", "\n")); screen.Colour {
			printed = colours.ReplaceAllString(printed, "\x1b$1")
		}
		_, err := io.WriteString(out, printed)
		return cmp.Or(err, d.session.Flush())
	}
	if isText && len(d.options.Only) == 0 && !d.options.Collate {
		screen.Yield = d.yield
	}
	return screen
}

func (d *Display) yield(isReplaced bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.isReplaced, d.bar.out = isReplaced, nil
}
