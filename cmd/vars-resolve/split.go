package main

import (
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/internal/wholefile"
)

// split writes each page to a file that only its owner can read: all of them, or none.
func split(s *cli.Session, dir, extension string, pages []page) error {
	files := make(map[string][]byte, len(pages))
	for _, p := range pages {
		name := fileName(p.host) + extension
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

// fileName escapes what would let a host's name hide its file or put it elsewhere.
func fileName(host string) string {
	name := url.PathEscape(host)
	if rest, hidden := strings.CutPrefix(name, "."); hidden {
		return "%2E" + rest
	}
	return name
}
