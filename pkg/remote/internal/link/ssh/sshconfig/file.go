package sshconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pypath"
)

const maxIncludeDepth = 16

// origin is the kind of place that an option came from.
type origin int

const (
	commandLine origin = iota
	userFile
	systemFile
)

// directive is one line of a file, or one option of a command line.
type directive struct {
	name      string // as written
	key       string // in lower case, under its current spelling
	words     []string
	text      string // all that follows the name, for commands
	origin    origin
	place     diag.Place
	depth     int           // of its file among those that include each other
	included  [][]directive // the files of an Include, unless it namesHost
	isLiteral bool          // it came from a variable or a flag, and holds no tokens
}

func (d *directive) errorf(format string, args ...any) error {
	return d.place.Errorf("ssh option %s: %w", d.name, fmt.Errorf(format, args...))
}

// namesHost reports whether an Include has a token that differs between hosts, and so is read for each.
func (d *directive) namesHost() bool {
	return hostToken.MatchString(strings.Join(d.words, " "))
}

var hostToken = regexp.MustCompile(`(^|[^%])(%%)*%[Chjknpr]`)

// option makes a directive whose value needs no splitting.
func option(name, value string) directive {
	return directive{name: name, key: strings.ToLower(name), words: []string{value}, text: value, isLiteral: true}
}

func parseDirective(line string) (directive, error) {
	line = strings.TrimSpace(line)
	end := strings.IndexAny(line, " \t=")
	if end < 0 {
		end = len(line)
	}
	d := directive{name: line[:end], key: strings.ToLower(line[:end])}
	d.key = cmp.Or(oldSpellings[d.key], d.key)
	d.text = strings.TrimLeft(line[end:], " \t=")
	var err error
	if d.words, err = configWords(d.text); err != nil {
		return d, d.errorf("%w", err)
	}
	if len(d.words) == 0 {
		return d, d.errorf("it has no value")
	}
	return d, nil
}

// reader reads the files of one configuration.
type reader struct {
	local  *Local
	files  [][]directive
	stamps cache.Stamps
}

func newReader(local *Local) *reader {
	return &reader{local: local, stamps: cache.Stamps{}}
}

// read takes the value of -F, or "" for the user's and the system's files.
func (r *reader) read(named string) error {
	if strings.EqualFold(named, "none") {
		return nil
	}
	if named != "" {
		r.stamps.Note(r.local.path(named))
		file, err := r.readFile(r.local.path(named), userFile, 0)
		r.files = [][]directive{file}
		return err
	}
	own, err := r.readTrusted(r.local.path("~/.ssh/config"), userFile, 0)
	if err != nil {
		return err
	}
	system, err := r.readTrusted(filepath.Join(r.local.SystemDir, "ssh_config"), systemFile, 0)
	r.files = [][]directive{own, system}
	return err
}

// readFile parses a file and all that it includes.
func (r *reader) readFile(path string, from origin, depth int) ([]directive, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var directives []directive
	for i, line := range strings.Split(strings.TrimPrefix(string(data), "\ufeff"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		d, err := parseDirective(line)
		d.origin, d.place, d.depth = from, diag.Place{File: path, Line: i + 1}, depth
		if err != nil {
			return nil, d.place.Wrap(err)
		}
		if d.key == "include" && !d.namesHost() {
			if d.included, err = r.include(&d, r.local.tokens()); err != nil {
				return nil, err
			}
		}
		directives = append(directives, d)
	}
	return directives, nil
}

func (r *reader) include(d *directive, known tokens) (files [][]directive, err error) {
	if d.depth >= maxIncludeDepth {
		return nil, d.errorf("files include each other more than %d deep", maxIncludeDepth)
	}
	base := filepath.Join(r.local.Home, ".ssh")
	if d.origin == systemFile {
		base = r.local.SystemDir
	}
	for _, word := range d.words {
		pattern, err := r.local.expand(word, known, true)
		if err != nil {
			return nil, d.errorf("%w", err)
		}
		pattern = r.local.pathFrom(base, pattern)
		r.stamps.Note(filepath.Dir(pattern))
		paths, err := glob(pattern)
		if err != nil {
			return nil, d.errorf("%w", err)
		}
		for _, path := range paths {
			file, err := r.readTrusted(path, d.origin, d.depth+1)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	return files, nil
}

// glob matches as a shell does: in order, and past hidden files. A directory which we lack the descriptors to list
// is not taken for empty.
func glob(pattern string) ([]string, error) {
	pattern = escaped.ReplaceAllString(pattern, "[$1]")
	paths := pypath.Glob(pattern)
	if len(paths) == 0 {
		if _, err := os.ReadDir(filepath.Dir(pattern)); errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
			return nil, err
		}
		paths = pypath.Glob(pattern)
	}
	slices.Sort(paths)
	return paths, nil
}

var escaped = regexp.MustCompile(`\\([*?[ ])`)

// readTrusted reads a file that nobody named on the command line. It may be missing, but since
// it can run commands, it may not be open to everyone.
func (r *reader) readTrusted(path string, from origin, depth int) ([]directive, error) {
	r.stamps.Note(path)
	info, err := os.Stat(path)
	if diag.IsAny(err, fs.ErrNotExist, fs.ErrPermission, syscall.ENOTDIR) || err == nil && !info.Mode().IsRegular() {
		return nil, nil
	}
	if err == nil && info.Mode()&0o002 != 0 {
		return nil, diag.WithHint(diag.Place{File: path}.Errorf("anyone may write to this ssh configuration"), "run chmod o-w on it")
	}
	return r.readFile(path, from, depth)
}
