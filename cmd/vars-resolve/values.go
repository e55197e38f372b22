package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/cmd/internal/jq"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// sheet is what is to be printed for one record: its variables, or what --jq makes of it.
type sheet struct {
	subject
	values []any
}

// printMerged prints the variables of FILE arguments as one JSON object.
func (c *command) printMerged(s *cli.Session, stream *vars.Stream) error {
	for r, err := range stream.All() {
		if err == nil {
			_, err = c.resolveAloud(s, stream, r)
		}
		if err == nil {
			err = s.WriteValue(r.Vars, value.JSONStyle{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// resolveAloud is for output that has no errors field: it names each omission on stderr.
func (c *command) resolveAloud(s *cli.Session, stream *vars.Stream, r *record.Record) ([]vars.Unresolved, error) {
	failures, err := stream.Resolve(r, c.listing())
	if err == nil {
		reportUnresolved(s, r.Host, failures...)
		s.RaiseForRecord(r)
	}
	return failures, err
}

// valuePages returns variables with no record around them.
func (c *command) valuePages(s *cli.Session, stream *vars.Stream) (pages []page, err error) {
	query := s.TakeQuery()
	records, err := c.collect(s, stream, c.Format != "env" || c.isQueried())
	if err != nil {
		return nil, err
	}
	isOnePage := c.Slurp || c.Format == "csv" && c.Split == ""
	var held []sheet
	for i, r := range records {
		next, err := c.sheetOf(s, stream, r, query)
		records[i] = nil
		if isOnePage {
			held = append(held, next)
		} else if err == nil && len(next.values) > 0 {
			pages, err = c.appendPage(s, pages, next.subject, next)
		}
		if err != nil {
			return nil, err
		}
	}
	if c.Slurp {
		if held, err = slurp(held, query); err != nil {
			return nil, err
		}
	}
	if isOnePage {
		return c.appendPage(s, nil, subject{}, held...)
	}
	if len(pages) > 1 && c.Format == "env" && c.Split == "" {
		return nil, c.oneHostError()
	}
	return pages, nil
}

func (c *command) sheetOf(s *cli.Session, stream *vars.Stream, r *record.Record, query *jq.Query) (sheet, error) {
	failures, err := c.resolveAloud(s, stream, r)
	if slices.ContainsFunc(failures, needsPassword) {
		err = cmp.Or(err, fmt.Errorf("%w, because a vault value could not be opened", errWithheld))
	}
	whole := r.Vars
	if err == nil && query != nil && len(c.Files) == 0 {
		whole, err = r.Dict()
	}
	next := sheet{subjectOf(r), []any{whole}}
	if err == nil && query != nil && !c.Slurp {
		next.values, err = query.Values(whole, cli.IsPublic(r))
		err = next.blame(err)
	}
	return next, err
}

func needsPassword(failure vars.Unresolved) bool {
	return diag.IsAny(failure.Err, vault.ErrNoPassword, vault.ErrWrongPassword)
}

func slurp(sheets []sheet, query *jq.Query) ([]sheet, error) {
	all := value.NewList(each.Concat(sheets, func(sh sheet) []any { return sh.values })...)
	values, err := query.Values(all, false)
	return []sheet{{values: values}}, err
}

// appendPage encodes sheets as one page. Only a table takes several.
func (c *command) appendPage(s *cli.Session, pages []page, about subject, sheets ...sheet) (_ []page, err error) {
	next := page{subject: about, name: "." + c.Format}
	switch c.Format {
	case "csv":
		next.text, err = c.table(sheets)
	case "env":
		next.text, err = c.envText(s, sheets[0])
	case "yaml":
		next.name = ".yml"
		next.text, err = yamlText(sheets[0])
	default:
		next.text, err = c.jsonText(sheets[0])
	}
	return append(pages, next), err
}

// objectsOf returns the values of a form that needs names. A table takes its rows from a list too.
func (c *command) objectsOf(sh sheet) (objects []*value.Dict, err error) {
	for _, v := range sh.values {
		items, isList := value.Items(v)
		if !isList || c.Format != "csv" {
			items = []any{v}
		}
		for _, item := range items {
			object, ok := item.(*value.Dict)
			if !ok {
				err := fmt.Errorf("--output %s needs objects, but --jq gave %s", c.Format, jq.TypeName(item))
				return nil, sh.blame(diag.WithHint(err, "name each value, as in {port: .vars.port}; add // empty to leave a host out"))
			}
			objects = append(objects, object)
		}
	}
	return objects, nil
}

func (c *command) envText(s *cli.Session, sh sheet) (text []byte, err error) {
	objects, err := c.objectsOf(sh)
	for _, object := range objects {
		written := assignments(object, c.Prefix, func(name string) bool { return slices.Contains(c.Var, name) })
		reportUnresolved(s, sh.host, written.omitted...)
		if len(written.omitted) > 0 && c.listing().Strict {
			s.Raise(cli.ExitFailed)
		}
		for _, name := range written.forShells {
			s.Log.Warn(sh.blame(fmt.Errorf("%s: a shell reads this value back, but systemd or Docker Compose cannot", name)).Error())
		}
		text = append(text, written.text...)
	}
	return text, err
}

func yamlText(sh sheet) (text []byte, err error) {
	for _, v := range sh.values {
		document, err := vars.YAMLDocument(v)
		if err != nil {
			return nil, err
		}
		if sh.host != "" {
			name := strconv.QuoteToASCII(sh.String()) // a line break would end the comment
			text = append(text, "--- # "+name[1:len(name)-1]+"\n"...)
		} else if len(sh.values) > 1 {
			text = append(text, "---\n"...)
		}
		text = append(text, document...)
	}
	return text, nil
}

func (c *command) jsonText(sh sheet) (text []byte, err error) {
	for _, v := range sh.values {
		if raw, isText := v.(string); isText && c.RawOutput {
			text = append(text, raw...)
		} else if text, err = value.AppendJSON(text, v); err != nil {
			return nil, err
		}
		text = append(text, '\n')
	}
	return text, nil
}
