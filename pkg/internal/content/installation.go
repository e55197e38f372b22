package content

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/system"
)

// Installation is the ansible-core on this machine.
type Installation struct {
	Root    string // the directory of the ansible package, or "" if there is none
	Version string // such as "2.20.3"
	Python  string // the interpreter that it was installed for, if that is known
	Program string // the ansible program on PATH, even if that led to no Root
}

func findInstallation(given string) (Installation, error) {
	var in Installation
	if program, missing := exec.LookPath("ansible"); missing == nil {
		in.Program = program
		in.Root, in.Python = rootOfProgram(program)
	}
	if given != "" {
		root, err := givenRoot(given)
		if err != nil {
			return Installation{}, err
		}
		if resolved, _ := filepath.EvalSymlinks(root); root != in.Root && resolved != in.Root {
			in = Installation{Root: root, Python: pythonOfRoot(root)}
		}
	}
	if in.Root != "" {
		in.Version = versionOf(in.Root)
	}
	return in, nil
}

// Minor returns 20 for ansible-core 2.20, and 0 if none is installed.
func (in Installation) Minor() int {
	_, rest, _ := strings.Cut(in.Version, ".")
	text, _, _ := strings.Cut(rest, ".")
	minor, _ := strconv.Atoi(text)
	return minor
}

// pythonPath lists the directories that Ansible's own Python would import from.
func (in Installation) pythonPath() []string {
	dirs := filepath.SplitList(os.Getenv("PYTHONPATH"))
	if home, err := os.UserHomeDir(); err == nil && in.Python != "" {
		dirs = append(dirs, filepath.Join(home, ".local/lib", versionedName(in.Python), "site-packages"))
	}
	if in.Root != "" {
		dirs = append(dirs, filepath.Dir(in.Root))
	}
	return dirs
}

// pythonOfRoot returns PREFIX/bin/pythonX for PREFIX/lib/pythonX/site-packages/ansible, or "".
func pythonOfRoot(root string) string {
	library := filepath.Dir(filepath.Dir(root))
	if !strings.HasPrefix(filepath.Base(library), "python") {
		return ""
	}
	python, _ := exec.LookPath(filepath.Join(library, "../../bin", filepath.Base(library)))
	return python
}

// givenRoot accepts the ansible package itself, the directory that holds it, a source checkout or a virtualenv.
func givenRoot(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if isCore(dir) {
		return dir, nil
	}
	if root := coreIn(append([]string{dir, filepath.Join(dir, "lib")}, siteDirs(dir, "")...)); root != "" {
		return root, nil
	}
	return "", diag.WithHint(fmt.Errorf("there is no ansible-core in %s", dir),
		`give the directory that "ansible --version" calls the python module location`)
}

// rootOfProgram follows the ansible program to its package, without running Python.
func rootOfProgram(program string) (root, python string) {
	script, err := filepath.EvalSymlinks(program)
	if err != nil {
		return "", ""
	}
	prefix := filepath.Dir(filepath.Dir(script))
	if isCore(prefix) { // a source checkout, whose bin/ansible is a link to lib/ansible/cli
		return prefix, ""
	}
	python = interpreterOf(script)
	if python == "" {
		if target := behindShim(script); target != "" {
			return rootOfProgram(target)
		}
	}
	dirs := siteDirs(prefix, python)
	if python != "" {
		dirs = append(dirs, siteDirs(filepath.Dir(filepath.Dir(python)), python)...)
	}
	return coreIn(append(dirs, filepath.SplitList(os.Getenv("PYTHONPATH"))...)), python
}

// behindShim returns the program that a pyenv or asdf shim starts, if there is only one that it can mean.
func behindShim(script string) string {
	manager, found := strings.CutSuffix(script, "/shims/ansible")
	if !found {
		return ""
	}
	pyenv, _ := filepath.Glob(filepath.Join(manager, "versions/*/bin/ansible"))
	asdf, _ := filepath.Glob(filepath.Join(manager, "installs/*/*/bin/ansible"))
	if len(pyenv)+len(asdf) != 1 {
		return ""
	}
	return append(pyenv, asdf...)[0]
}

// interpreterOf returns the Python on a script's first line, or "".
func interpreterOf(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadSlice('\n')
	command, _ := strings.CutPrefix(string(line), "#!")
	for word := range strings.FieldsSeq(command) {
		if strings.HasPrefix(filepath.Base(word), "python") {
			path, _ := exec.LookPath(word)
			return path
		}
	}
	return ""
}

// siteDirs lists where packages are installed below a prefix, those for python's version first.
func siteDirs(prefix, python string) []string {
	var own, others []string
	version := versionedName(python)
	for _, lib := range []string{"local/lib", "lib", "lib64", "libexec/lib"} {
		entries, _ := os.ReadDir(filepath.Join(prefix, lib))
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), "python") {
				continue
			}
			dir := filepath.Join(prefix, lib, entry.Name())
			dirs := []string{filepath.Join(dir, "site-packages"), filepath.Join(dir, "dist-packages")}
			if entry.Name() == version || entry.Name() == "python" {
				own = append(own, dirs...)
			} else {
				others = append(others, dirs...)
			}
		}
	}
	return append(own, others...)
}

// versionedName returns a name such as "python3.12".
func versionedName(python string) string {
	target, _ := filepath.EvalSymlinks(python)
	return filepath.Base(target)
}

func coreIn(dirs []string) string {
	for _, dir := range dirs {
		if root := filepath.Join(dir, "ansible"); filepath.IsAbs(root) && isCore(root) {
			return root
		}
	}
	return ""
}

func isCore(dir string) bool { return system.Exists(filepath.Join(dir, "module_utils", "basic.py")) }

func versionOf(root string) string {
	source, _ := os.ReadFile(filepath.Join(root, "release.py"))
	for line := range strings.Lines(string(source)) {
		if name, version, _ := strings.Cut(line, "="); strings.TrimSpace(name) == "__version__" {
			return strings.Trim(version, " \t\r\n'\"")
		}
	}
	return ""
}
