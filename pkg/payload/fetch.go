package payload

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pypath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func buildFetch(d *draft) error {
	if d.Check {
		return d.skip(phrase.NoCheckFetch)
	}
	if d.lacksSrcOrDest() {
		return phrase.Errorf(phrase.NeedsBoth)
	}
	for _, option := range [][2]string{{"dest", "dest"}, {"src", "source"}} {
		if value.Field[string](d.args, option[0]) == "" {
			return phrase.Errorf(phrase.BadFetchPath, option[1])
		}
	}
	download, err := d.download(d.text("src"), d.text("dest"))
	if err != nil {
		return err
	}
	download.Name = "fetched"
	d.job.Downloads = []record.Download{download}
	return d.runPlan(value.DictOf("dest", download.Path, "tail", download.Tail, "fail_on_missing", d.flag("fail_on_missing", true)))
}

// download decides where a file goes. The host can add only the path of a home directory.
func (d *draft) download(src, dest string) (record.Download, error) {
	root := pypath.ExpandUser(dest)
	if !filepath.IsAbs(root) {
		root = filepath.Join(d.playbookDir(), root)
	}
	relative, tail := filepath.Join(d.Scope.Host(), src), ""
	home, belowHome, _ := strings.Cut(src, "/")
	switch flat := d.flag("flat", false); {
	case flat && !strings.HasSuffix(dest, "/"):
		if system.IsDir(root) {
			return record.Download{}, diag.WithHint(phrase.Errorf(phrase.FetchToDir), "end "+dest+" with a slash to fetch into it")
		}
		return record.Download{Path: filepath.Clean(root)}, nil
	case flat:
		relative = path.Base(src)
	case strings.HasPrefix(home, "~") && belowHome != "":
		relative, tail = d.Scope.Host(), filepath.Join(".", belowHome)
	}
	if !isBelow(relative) || tail != "" && !isBelow(tail) {
		return record.Download{}, fmt.Errorf("%s: fetching %s could write outside %s", phrase.FetchTraversal, src, dest)
	}
	return record.Download{Path: filepath.Join(root, relative), Tail: tail}, nil
}

// playbookDir is where a task's relative paths on the controller start. An imported playbook has its own.
func (d *draft) playbookDir() string {
	return cmp.Or(scope.PlayDir(d.Scope), d.builder.options.PlaybookDir)
}

func isBelow(relative string) bool {
	return filepath.IsLocal(relative) && relative != "."
}
