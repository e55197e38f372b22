// Package runreport sums a run up in one document: JUnit XML, an HTML page, or a table of times.
package runreport

import (
	"embed"
	"fmt"
	"strings"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/cmd/internal/report"
	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

//go:embed forms
var templates embed.FS

// form is a template, and what it is told of a run.
type form struct {
	file string
	view func(*run) *value.Dict
}

var forms = map[string]form{
	"junit":  {"junit.xml", (*run).junit},
	"html":   {"page.html", (*run).page},
	"timing": {"timing.txt", (*run).timing},
}

// Options say what to report, and where.
type Options struct {
	Form         string
	Only         []record.Status // if not empty, other results are not listed
	FailOnChange bool
	Write        func([]byte) error
}

// New returns the sink that writes a report when the run ends.
func New(o Options) (event.Sink, error) {
	chosen, known := forms[o.Form]
	if !known {
		return nil, fmt.Errorf("--report takes junit, html or timing, not %q", o.Form)
	}
	source, _ := templates.ReadFile("forms/" + chosen.file) // each is embedded
	template, err := report.FromBuiltin(chosen.file, string(source))
	r := newRun(o)
	return func(e event.Event) error {
		if e.Kind == event.Result {
			r.add(e.Record)
		}
		if e.Kind != event.RunEnded {
			return nil
		}
		r.recaps, r.unfinished, r.cause = e.Recaps, e.Unfinished, cli.Cause(e.Err)
		text, err := template.Record(chosen.view(r))
		if err != nil {
			return err
		}
		// XML has no way to spell a control character or these two, and a page would hide them.
		return o.Write([]byte(strings.NewReplacer("\ufffe", `\ufffe`, "\uffff", `\uffff`).Replace(cli.Printable(text))))
	}, err
}
