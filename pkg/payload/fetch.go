package payload

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pypath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func buildFetch(s *step) error {
	if s.Check {
		return s.skip(phrase.NoCheckFetch)
	}
	if s.lacksSrcOrDest() {
		return phrase.Errorf(phrase.NeedsBoth)
	}
	for _, option := range [][2]string{{"dest", "dest"}, {"src", "source"}} {
		if value.Field[string](s.args, option[0]) == "" {
			return phrase.Errorf(phrase.BadFetchPath, option[1])
		}
	}
	download, err := s.download(s.text("src"), s.text("dest"))
	if err != nil {
		return err
	}
	download.Name = "fetched"
	s.job.Downloads = []record.Download{download}
	return s.runHelpers(value.DictOf("dest", download.Path, "tail", download.Tail, "fail_on_missing", s.flag("fail_on_missing", true)))
}

// download settles where a file goes before the host has any say, but for the path of a home folder.
func (s *step) download(src, dest string) (record.Download, error) {
	root := pypath.ExpandUser(dest)
	if !filepath.IsAbs(root) {
		root = filepath.Join(s.playbookDir(), root)
	}
	relative, tail := filepath.Join(s.Scope.Host(), src), ""
	home, belowHome, _ := strings.Cut(src, "/")
	switch flat := s.flag("flat", false); {
	case flat && !strings.HasSuffix(dest, "/"):
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			return record.Download{}, diag.WithHint(phrase.Errorf(phrase.FetchToFolder), "end "+dest+" with a slash to fetch into it")
		}
		return record.Download{Path: filepath.Clean(root)}, nil
	case flat:
		relative = path.Base(src)
	case strings.HasPrefix(home, "~") && belowHome != "":
		relative, tail = s.Scope.Host(), filepath.Join(".", belowHome)
	}
	if !isBelow(relative) || tail != "" && !isBelow(tail) {
		return record.Download{}, fmt.Errorf("%s: fetching %s could write outside %s", phrase.FetchTraversal, src, dest)
	}
	return record.Download{Path: filepath.Join(root, relative), Tail: tail}, nil
}

// playbookDir is where a task's relative paths on the controller start. An imported playbook has its own.
func (s *step) playbookDir() string {
	return cmp.Or(scope.PlayDir(s.Scope), s.builder.options.PlaybookDir)
}

func isBelow(relative string) bool {
	return filepath.IsLocal(relative) && relative != "."
}
