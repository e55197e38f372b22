package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

// renderedPages returns each template as each host would get it.
func (c *command) renderedPages(s *cli.Session, stream *vars.Stream) (pages []page, err error) {
	names, err := pageNames(c.Render)
	if err != nil {
		return nil, err
	}
	records, err := c.collect(s, stream, false)
	if err != nil {
		return nil, err
	}
	for _, r := range records {
		for i, template := range c.Render {
			text, err := c.render(s, stream, r, template)
			if err != nil {
				return nil, err
			}
			if len(c.Render) > 1 && c.Split == "" {
				text = "==> " + template + " <==\n" + strings.TrimSuffix(text, "\n") + "\n"
			}
			pages = append(pages, page{subjectOf(r), names[i], []byte(text)})
		}
	}
	return pages, nil
}

func (c *command) render(s *cli.Session, stream *vars.Stream, r *record.Record, template string) (string, error) {
	text, secret, err := stream.Render(r, template)
	if failure, failed := errors.AsType[*vars.RenderError](err); failed {
		reportUnresolved(s, r.Host, vars.Unresolved{Name: "--render", Err: failure})
		return "", errWithheld
	}
	if secret && c.Redact {
		return "", diag.WithHint(fmt.Errorf("%s draws on a secret, and --redact can't mask part of a file", template),
			"leave out --redact, or give the secret a stand-in with -e")
	}
	return text, err
}

// pageNames returns what follows a host's name in the path of each template's file: the extension of a sole
// template, and otherwise a slash and its name. Templates of the same name keep their directories.
func pageNames(templates []string) ([]string, error) {
	if len(templates) == 1 {
		return []string{filepath.Ext(strings.TrimSuffix(templates[0], ".j2"))}, nil
	}
	paths, count := make([]string, len(templates)), map[string]int{}
	for i, template := range templates {
		paths[i] = filepath.Join("/", strings.TrimSuffix(template, ".j2"))
		if slices.Contains(paths[:i], paths[i]) {
			return nil, fmt.Errorf("--render: two templates would make the file %s", paths[i][1:])
		}
		count[filepath.Base(paths[i])]++
	}
	for i, path := range paths {
		if count[filepath.Base(path)] == 1 {
			paths[i] = "/" + filepath.Base(path)
		}
	}
	return paths, nil
}
