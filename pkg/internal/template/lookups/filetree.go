package lookups

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// fileTrees describes everything below some directories. Of entries with one path, the first counts.
func fileTrees(c *jinja.Call) ([]any, error) {
	seen := map[string]bool{}
	return eachText(func(c *jinja.Call, term string, _ *options) ([]any, error) {
		p, err := placesOf(c.Vars())
		if err != nil {
			return nil, err
		}
		// Only the tree's parent is searched for, so a bare name is taken to be in the first files directory that exists.
		above, name := path.Split(term)
		found, ok := p.find("files", cmp.Or(above, "."))
		if !ok {
			return nil, nil
		}
		return describeTree(c, strings.TrimSuffix(path.Clean(found), "/")+"/"+name, "", seen)
	})(c)
}

// describeTree has the order of Python's os.walk: a directory's subdirectories, its files, and then deeper.
func describeTree(c *jinja.Call, root, below string, seen map[string]bool) ([]any, error) {
	entries, _ := os.ReadDir(path.Join(root, below))
	var results, deeper []any
	for _, dirs := range []bool{true, false} {
		for _, entry := range entries {
			name := path.Join(below, entry.Name())
			if entry.IsDir() != dirs {
				continue
			}
			if description := describeEntry(root, name, entry.Type()); description != nil && !seen[name] {
				seen[name], results = true, append(results, description)
			}
			if dirs {
				inside, err := describeTree(c, root, name, seen)
				if err != nil {
					return nil, err
				}
				deeper = append(deeper, inside...)
			}
		}
	}
	return append(results, deeper...), c.Spend(stepsPerAccess * len(entries))
}

func describeEntry(root, name string, kind fs.FileMode) *value.Dict {
	full := path.Join(root, name)
	var stat unix.Stat_t
	if unix.Lstat(full, &stat) != nil {
		return nil
	}
	description := value.DictOf("root", root, "path", name)
	switch {
	case kind.IsDir():
		description.Set("state", "directory")
	case kind.IsRegular():
		description.Update(value.DictOf("state", "file", "src", full))
	case kind == fs.ModeSymlink:
		target, _ := os.Readlink(full)
		description.Update(value.DictOf("state", "link", "src", target))
	default:
		return nil
	}
	group := strconv.Itoa(int(stat.Gid))
	if found, err := user.LookupGroupId(group); err == nil {
		group = found.Name
	}
	seconds := func(t unix.Timespec) float64 { return float64(t.Sec) + float64(t.Nsec)/float64(time.Second) }
	description.Update(value.DictOf(
		"uid", int(stat.Uid), "gid", int(stat.Gid), "owner", userName(int(stat.Uid)), "group", group,
		"mode", fmt.Sprintf("0%03o", stat.Mode&0o7777), "size", int(stat.Size), "mtime", seconds(stat.Mtim), "ctime", seconds(stat.Ctim),
	))
	return description
}
