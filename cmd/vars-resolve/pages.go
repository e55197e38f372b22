package main

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/wholefile"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

// errWithheld says that a host's page would be unsafe to use, so that none is printed.
var errWithheld = errors.New("nothing is printed")

// subject is whom some output is about. It is zero for FILE arguments, and for all hosts together.
type subject struct {
	host       string
	play       string // under --all-plays
	playNumber int
}

func subjectOf(r *record.Record) subject {
	if number := value.Field[int](r.Source, "play_number"); number > 0 && r.Play != "" {
		return subject{r.Host, r.Play, number}
	}
	return subject{host: r.Host}
}

func (s subject) String() string {
	if s.play == "" {
		return s.host
	}
	return s.host + " [" + s.play + "]"
}

// blame puts the subject before an error.
func (s subject) blame(err error) error {
	if err == nil || s.host == "" {
		return err
	}
	return fmt.Errorf("%s: %w", s, err)
}

// fileName escapes what would let a host's name hide its file or put it elsewhere.
func (s subject) fileName() string {
	name := url.PathEscape(s.host)
	if rest, hidden := strings.CutPrefix(name, "."); hidden {
		name = "%2E" + rest
	}
	if s.playNumber > 0 {
		name += fmt.Sprint(".play", s.playNumber)
	}
	return name
}

// page is output that is no record.
type page struct {
	subject
	name string // what follows the subject in the path of its file
	text []byte
}

// printPages prints pages, or with --split writes each to a file: all or none.
func (c *command) printPages(s *cli.Session, pages []page, err error) error {
	switch {
	case errors.Is(err, errWithheld):
		s.Notice("%v", err)
		s.Raise(cli.ExitFailed)
		return nil
	case err != nil:
		return err
	case c.Split != "":
		return split(s, c.Split, pages)
	}
	for _, p := range pages {
		if err := s.WriteData(p.text); err != nil {
			return err
		}
	}
	return nil
}

// collect returns the records to make pages of. Pages that are not joinable can share no stream.
func (c *command) collect(s *cli.Session, stream *vars.Stream, joinable bool) (records []*record.Record, err error) {
	for r, err := range c.chosen(s, stream, nil) {
		if err != nil {
			return nil, err
		}
		if records = append(records, r); len(records) > 1 && !joinable && c.Split == "" {
			return nil, c.oneHostError()
		}
	}
	return records, nil
}

func (c *command) oneHostError() error {
	hint := "choose one with inv-parse --limit HOST, or write a file for each with --split DIR"
	if c.AllPlays {
		hint += "; --all-plays gives a host once for each of its plays"
	}
	return diag.WithHint(errors.New("this form of output holds one host, and the input has several"), hint)
}

// split writes each page to a file that only its owner can read.
func split(s *cli.Session, dir string, pages []page) error {
	files := make(map[string][]byte, len(pages))
	for _, p := range pages {
		name := p.fileName() + p.name
		if _, taken := files[name]; taken {
			return fmt.Errorf("%s: the input has two records for the file %s", p.host, name)
		}
		files[name] = p.text
	}
	return s.WriteFiles(func() error {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		err := wholefile.WriteAll(s.Context, dir, ".vars-resolve-", files)
		if err == nil {
			s.CountFinished(len(files))
		}
		return err
	})
}
