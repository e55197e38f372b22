package filters

import (
	"cmp"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func pathFilters() table {
	return table{
		"basename":       strict("", onText(pure(baseName))),
		"dirname":        strict("", onText(pure(dirName))),
		"splitext":       strict("", onText(pure(splitExtension))),
		"normpath":       strict("", onText(pure(normalPath))),
		"path_join":      strict("", pathJoin),
		"commonpath":     strict("", commonPath),
		"relpath":        strict("?start", onText(relativePath)),
		"win_basename":   strict("", onText(pure(windowsBaseName))),
		"win_dirname":    strict("", onText(pure(windowsDirName))),
		"win_splitdrive": strict("", onText(pure(windowsSplitDrive))),
	}
}

func baseName(name string) string {
	return name[strings.LastIndexByte(name, '/')+1:]
}

func dirName(name string) string {
	head := strings.TrimSuffix(name, baseName(name))
	if trimmed := strings.TrimRight(head, "/"); trimmed != "" {
		return trimmed
	}
	return head
}

func splitExtension(name string) value.Tuple {
	extension := path.Ext(strings.TrimLeft(baseName(name), "."))
	return value.Tuple{strings.TrimSuffix(name, extension), extension}
}

// normalPath keeps exactly two opening slashes, to which POSIX allows a meaning of their own.
func normalPath(name string) string {
	if strings.HasPrefix(name, "//") && !strings.HasPrefix(name, "///") {
		return "/" + path.Clean(name)
	}
	return path.Clean(name)
}

func textsOf(in any) ([]string, error) {
	items, ok := value.Items(in)
	if !ok {
		return nil, wrongType("a list of texts", in)
	}
	return each.Try(items, func(item any) (string, error) {
		if text, ok := item.(string); ok {
			return text, nil
		}
		return "", wrongType("text", item)
	})
}

func pathJoin(_ *jinja.Call, in any) (any, error) {
	if _, ok := in.(string); ok {
		return in, nil
	}
	parts, err := textsOf(in)
	if len(parts) == 0 {
		return nil, cmp.Or(err, jinja.TypeErrorf("there are no paths to join"))
	}
	var joined []byte
	for _, part := range parts {
		if path.IsAbs(part) {
			joined = joined[:0]
		} else if len(joined) > 0 && joined[len(joined)-1] != '/' {
			joined = append(joined, '/')
		}
		joined = append(joined, part...)
		if len(joined) > jinja.MaxText {
			return nil, jinja.CheckText(len(joined))
		}
	}
	return string(joined), nil
}

func pathSteps(name string) []string {
	return slices.DeleteFunc(strings.Split(name, "/"), func(step string) bool { return step == "" || step == "." })
}

func sharedSteps(a, b []string) (count int) {
	for count < min(len(a), len(b)) && a[count] == b[count] {
		count++
	}
	return count
}

func commonPath(_ *jinja.Call, in any) (any, error) {
	names, err := textsOf(in)
	if len(names) == 0 {
		return nil, cmp.Or(err, errors.New("there are no paths to compare"))
	}
	common := pathSteps(names[0])
	for _, name := range names {
		if path.IsAbs(name) != path.IsAbs(names[0]) {
			return nil, errors.New("the paths must be all absolute or all relative")
		}
		common = common[:sharedSteps(common, pathSteps(name))]
	}
	if path.IsAbs(names[0]) {
		return "/" + strings.Join(common, "/"), nil
	}
	return strings.Join(common, "/"), nil
}

// absolutePath puts the working directory before a relative path, and tidies nothing.
func absolutePath(name string) (string, error) {
	if path.IsAbs(name) {
		return name, nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return resolveLinks(dir) + "/" + name, nil
}

func relativePath(c *jinja.Call, name string) (string, error) {
	if name == "" {
		return "", errors.New("the path is empty")
	}
	start, err1 := optionalText(c, 0, ".")
	start, err2 := absolutePath(start)
	name, err3 := absolutePath(name)
	from, to := pathSteps(path.Clean(start)), pathSteps(path.Clean(name))
	shared := sharedSteps(from, to)
	return path.Clean("./" + strings.Repeat("../", len(from)-shared) + strings.Join(to[shared:], "/")), cmp.Or(err1, err2, err3)
}

// drivePattern matches C:, \\server\share or \\?\UNC\server\share, with either kind of slash.
var drivePattern = once.Regexp(`(?i)^(?:[^\\/]:|[\\/]{2}(?:\?[\\/]UNC[\\/])?[^\\/]*(?:[\\/][^\\/]*)?)`)

// windowsDrive returns the drive letter, share or device that a path starts with.
func windowsDrive(name string) string { return drivePattern().FindString(name) }

func windowsSplitDrive(name string) value.Tuple {
	drive := windowsDrive(name)
	return value.Tuple{drive, name[len(drive):]}
}

func windowsBaseName(name string) string {
	rest := name[len(windowsDrive(name)):]
	return rest[strings.LastIndexAny(rest, `\/`)+1:]
}

func windowsDirName(name string) string {
	head := strings.TrimSuffix(name, windowsBaseName(name))
	rootEnd := min(len(windowsDrive(name))+1, len(head))
	return head[:rootEnd] + strings.TrimRight(head[rootEnd:], `\/`)
}
