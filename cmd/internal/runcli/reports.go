package runcli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/cmd/internal/runreport"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/event"
)

// reportSinks returns a sink for each --report.
func (f *Flags) reportSinks(s *cli.Session, files outputFiles) (sinks []event.Sink, err error) {
	if n := f.ReportsToStdout(); n > 1 || n == 1 && (s.Filtered() || s.Typed("output")) {
		return nil, StdoutTaken("another report, --output, --jq or a template")
	}
	for _, request := range f.Report {
		form, path, hasPath := strings.Cut(request, "=")
		if hasPath && path == "" {
			return nil, fmt.Errorf("--report %s names no file", request)
		}
		file := resultsFile("--report "+form, path)
		options := runreport.Options{Form: form, FailOnChange: f.FailOnChange, Write: s.WriteData, Only: f.Only}
		if hasPath {
			options.Only = nil // which is about what is printed
			options.Write = func(text []byte) error {
				if err := file.write(text); err != nil {
					s.Fail(fmt.Errorf("--report: %w", err)) // a run reports only its first error
				}
				return nil
			}
		}
		sink, err := runreport.New(options)
		if err != nil {
			return nil, err
		}
		if err := files.check(file); err != nil {
			return nil, err
		}
		sinks = append(sinks, sink)
	}
	return sinks, nil
}

// ReportsToStdout counts the reports that name no file, and so are printed in place of the results.
func (f *Flags) ReportsToStdout() int {
	return len(each.Where(f.Report, func(request string) bool { return !strings.Contains(request, "=") }))
}

// StdoutTaken returns the error for output that a report leaves no room for.
func StdoutTaken(other string) error {
	return diag.WithHint(errors.New("--report prints in place of the results, so it cannot go with "+other),
		"give the report a file, as in --report junit=run.xml")
}
