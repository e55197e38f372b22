package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// errWithheld says that a host's page would be unsafe to use, so that none is printed.
var errWithheld = errors.New("nothing is printed")

// printValues prints variables with no record around them. That leaves no errors field, so each
// omission is named on stderr.
func (c *command) printValues(s *cli.Session, stream *vars.Stream) error {
	extension := map[string]string{"json": ".json", "env": ".env", "yaml": ".yml"}[c.Format]
	return c.printPages(s, stream, extension, c.Format == "yaml", func(r *record.Record) ([]byte, error) {
		failures, err := stream.Resolve(r, c.listing())
		if err != nil {
			return nil, err
		}
		reportUnresolved(s, r.Host, failures...)
		s.RaiseFor(r.Status)
		switch {
		case !c.printsText():
			return nil, s.WriteValue(r.Vars, value.JSONStyle{})
		case slices.ContainsFunc(failures, needsPassword):
			return nil, fmt.Errorf("%w, because a vault value could not be opened", errWithheld)
		}
		return c.format(s, r)
	})
}

func needsPassword(failure vars.Unresolved) bool {
	return errors.Is(failure.Err, vault.ErrNoPassword) || errors.Is(failure.Err, vault.ErrWrongPassword)
}

func (c *command) format(s *cli.Session, r *record.Record) ([]byte, error) {
	switch c.Format {
	case "env":
		text, omitted := assignments(r.Vars, c.Prefix)
		reportUnresolved(s, r.Host, omitted...)
		if len(omitted) > 0 && c.listing().Strict {
			s.Raise(cli.ExitFailed)
		}
		return text, nil
	case "yaml":
		text, err := vars.YAML(r.Vars)
		if r.Host == "" {
			return text, err
		}
		name := strconv.QuoteToASCII(r.Host) // a line break would end the comment
		return append([]byte("--- # "+name[1:len(name)-1]+"\n"), text...), err
	}
	text, err := value.AppendJSON(nil, r.Vars)
	return append(text, '\n'), err
}

// render prints a template file.
func (c *command) render(s *cli.Session, stream *vars.Stream) error {
	extension := filepath.Ext(strings.TrimSuffix(c.Render, ".j2"))
	return c.printPages(s, stream, extension, false, func(r *record.Record) ([]byte, error) {
		text, secret, err := stream.Render(r, c.Render)
		if failure, failed := errors.AsType[*vars.RenderError](err); failed {
			reportUnresolved(s, r.Host, vars.Unresolved{Name: "--render", Err: failure})
			return nil, errWithheld
		}
		if secret && c.Redact {
			return nil, diag.WithHint(fmt.Errorf("%s draws on a secret, and --redact can't mask part of a file", c.Render),
				"leave out --redact, or give the secret a stand-in with -e")
		}
		return []byte(text), err
	})
}

// page is one host's output.
type page struct {
	host string
	text []byte
}

// printPages prints a page for each host, or with --split writes it to a file: all or none.
// Pages that are not joinable can share no stream.
func (c *command) printPages(
	s *cli.Session, stream *vars.Stream, extension string, joinable bool, write func(*record.Record) ([]byte, error),
) error {
	pages, err := collectPages(s, stream, joinable || c.Split != "", write)
	switch {
	case errors.Is(err, errWithheld):
		s.Notice("%v", err)
		s.Raise(cli.ExitFailed)
		return nil
	case err != nil:
		return err
	case c.Split != "":
		return split(s, c.Split, extension, pages)
	}
	for _, p := range pages {
		if _, err := s.Out().Write(p.text); err != nil {
			return err
		}
	}
	return nil
}

func collectPages(s *cli.Session, stream *vars.Stream, several bool, write func(*record.Record) ([]byte, error)) ([]page, error) {
	var records []*record.Record
	var pages []page
	for r, err := range stream.All() {
		switch {
		case err != nil:
			return nil, err
		case r.Status.IsFailure():
			reportLeftOut(s, r)
		case len(records) > 0 && !several:
			return nil, diag.WithHint(errors.New("this form of output holds one host, and the input has several"),
				"choose one with inv-parse --limit HOST, or write a file for each with --split DIR")
		default:
			records = append(records, r)
		}
	}
	for i, r := range records {
		text, err := write(r)
		if err != nil {
			return nil, err
		}
		pages, records[i] = append(pages, page{r.Host, text}), nil
	}
	return pages, nil
}

// reportLeftOut tells of a failed record, where the output has no place for it.
func reportLeftOut(s *cli.Session, r *record.Record) {
	s.Notice("%s: left out, because an earlier stage reports it as %s", r.Host, r.Status)
	s.RaiseFor(r.Status)
}
