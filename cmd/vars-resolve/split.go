package main

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// split writes each page to a file that only its owner can read. No file is replaced until all
// have been written.
func split(dir, extension string, pages []page) (err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(dir, ".vars-resolve-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(staging)) }()
	names := make([]string, len(pages))
	for i, p := range pages {
		names[i] = fileName(p.host) + extension
		path := filepath.Join(staging, names[i])
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s: the input has two records for the file %s", p.host, names[i])
		}
		if err := os.WriteFile(path, p.text, 0o600); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := os.Rename(filepath.Join(staging, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// fileName escapes what would let a host's name hide its file or put it elsewhere.
func fileName(host string) string {
	name := url.PathEscape(host)
	if rest, hidden := strings.CutPrefix(name, "."); hidden {
		return "%2E" + rest
	}
	return name
}
