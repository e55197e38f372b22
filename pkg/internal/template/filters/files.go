package filters

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pypath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

func fileFilters() table {
	return table{
		"realpath":   strict("?strict", onDisk(realPath)),
		"fileglob":   strict("", onDisk(pure(func(pattern string) any { return value.ListOf(pypath.GlobFiles(pattern)) }))),
		"expanduser": strict("", onText(pure(pypath.ExpandUser))),
		"expandvars": strict("", onText(pure(pypath.ExpandVars))),
	}
}

func fileTests() table {
	isAbsolute := strict("", onText(pure(path.IsAbs)))
	isDir := modeTest(os.Stat, fs.FileMode.IsDir)
	isFile := modeTest(os.Stat, fs.FileMode.IsRegular)
	isLink := modeTest(os.Lstat, func(mode fs.FileMode) bool { return mode&fs.ModeSymlink != 0 })
	isMount := strict("", onDisk(pure(isMountPoint)))
	isSame := strict("f2", onDisk(isSameFile))
	anyMode := func(fs.FileMode) bool { return true }
	return table{
		"abs": isAbsolute, "is_abs": isAbsolute,
		"directory": isDir, "is_dir": isDir,
		"file": isFile, "is_file": isFile,
		"link": isLink, "is_link": isLink,
		"mount": isMount, "is_mount": isMount,
		"same_file": isSame, "is_same_file": isSame,
		"exists":       modeTest(os.Stat, anyMode),
		"link_exists":  modeTest(os.Lstat, anyMode),
		"vaulted_file": strict("", onDisk(isVaultedFile)),
	}
}

// onDisk makes a runner of a function that looks at the controller's files.
func onDisk[T any](run func(c *jinja.Call, name string) (T, error)) runner {
	return onText(func(c *jinja.Call, name string) (T, error) {
		c.MarkVolatile()
		return run(c, name)
	})
}

func modeTest(stat func(string) (fs.FileInfo, error), holds func(fs.FileMode) bool) *jinja.Function {
	return strict("", onDisk(pure(func(name string) bool {
		info, err := stat(name)
		return err == nil && holds(info.Mode())
	})))
}

func isMountPoint(name string) bool {
	info, err := os.Lstat(name)
	if err != nil || info.Mode()&fs.ModeSymlink != 0 {
		return false
	}
	absolute, err1 := absolutePath(name)
	parent, err2 := os.Lstat(path.Dir(resolveLinks(absolute)))
	return err1 == nil && err2 == nil && (os.SameFile(info, parent) || device(info) != device(parent))
}

func device(info fs.FileInfo) any {
	return info.Sys().(*syscall.Stat_t).Dev
}

func isSameFile(c *jinja.Call, name string) (bool, error) {
	otherName, err1 := c.Text(0, "")
	one, err2 := os.Stat(name)
	other, err3 := os.Stat(otherName)
	return os.SameFile(one, other), cmp.Or(err1, err2, err3)
}

func isVaultedFile(_ *jinja.Call, name string) (bool, error) {
	const headerSize = 64
	file, err := os.Open(name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	header, err := io.ReadAll(io.LimitReader(file, headerSize))
	return vault.IsEncrypted(header), err
}

func realPath(c *jinja.Call, name string) (string, error) {
	absolute, err := absolutePath(name)
	if err == nil && c.Bool(0, false) {
		_, err = os.Stat(absolute)
	}
	return resolveLinks(absolute), err
}

// resolveLinks follows the symbolic links in an absolute path, which need not exist.
func resolveLinks(name string) string {
	const mostLinks = 40 // as in Linux; a loop ends here
	resolved, pending := "/", pathSteps(name)
	for followed := 0; len(pending) > 0; {
		next := path.Join(resolved, pending[0])
		pending = pending[1:]
		target, err := os.Readlink(next)
		if err != nil || followed == mostLinks {
			resolved = next
			continue
		}
		followed++
		if path.IsAbs(target) {
			resolved = "/"
		}
		pending = append(pathSteps(target), pending...)
	}
	return resolved
}
