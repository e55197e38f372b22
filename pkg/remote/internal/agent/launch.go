package agent

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/pkg/internal/hostpython"
	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const bootPath = Mark + "/boot.py"

// bootText is boot.py, followed by a dict of the package's sources and their digests. What Go quotes in ASCII, Python
// reads alike.
var bootText = sync.OnceValue(func() string {
	text, _ := hostpython.Agent.ReadFile(bootPath) // these files are embedded, so they are there
	paths, _ := fs.Glob(hostpython.Agent, Mark+"/*.py")
	text = append(text, "SOURCES = {}\n"...)
	for _, path := range paths {
		source, _ := hostpython.Agent.ReadFile(path)
		text = fmt.Appendf(text, "SOURCES[%q] = %+q, \"%x\"\n", path, source, sha256.Sum256(append([]byte(path), source...)))
	}
	return string(text)
})

// greeting starts the line by which Python announces itself, and its version, among a login's noise.
const greeting = "fleetpipe-agent "

// bootstrap is valid in any Python, so that one that is too old can say so. It takes the current
// directory off the import path, and runs the program that follows on stdin.
const bootstrap = `import os,sys;sys.path[:]=filter(None,sys.path);` +
	`os.write(1,("fleetpipe-"+"agent %%d.%%d\n"%%sys.version_info[:2]).encode());` +
	`exec(compile(sys.stdin.buffer.read(%d),"/dev/null/` + bootPath + `","exec"),{"__name__":"boot"})`

// Mark is the name of the agent's Python package. It is in the arguments of every agent's process.
const Mark = "fleetpipe_agent"

// discovery tries Ansible's candidates in its order, and then the system Python of RHEL 8. It passes
// over one that can't be run, such as pyenv's stand-in for a version that is not selected.
const discovery = `for p in python3.14 python3.13 python3.12 python3.11 python3.10 python3.9 /usr/bin/python3 python3 ` +
	`/usr/libexec/platform-python; do command -v ${p} >/dev/null || continue; ${p}%s; s=$?; ` +
	`[ ${s} = 126 ] || [ ${s} = 127 ] || exit ${s}; done; exit 127`

// Launch says which interpreter to start. Jobs with equal launches can share one.
type Launch struct {
	python    string
	variables string // names, between spaces
	values    string // a line each
	hostCache bool
	inText    bool // the interpreter writes its frames in hex, which a terminal leaves alone
}

// NewLaunch returns the launch for a job. python is text for the shell, or empty or "auto..." to
// discover one. Most of a job's environment is set after the fork; the launch takes what Python
// reads when it starts.
func NewLaunch(python string, environment map[string]string, hostCache bool) Launch {
	l := Launch{python: python, hostCache: hostCache}
	if slices.Contains([]string{"auto", "auto_silent", "auto_legacy", "auto_legacy_silent"}, python) {
		l.python = ""
	}
	for _, name := range slices.Sorted(maps.Keys(environment)) {
		if l.dependsOn(name) && shquote.IsName(name) && !strings.ContainsAny(environment[name], "\n\x00") {
			l.variables += name + " "
			l.values += environment[name] + "\n"
		}
	}
	return l
}

func (l Launch) dependsOn(variable string) bool {
	if variable == "PATH" {
		return l.python != "" && (!strings.HasPrefix(l.python, "/") || strings.Contains(l.python, " "))
	}
	return slices.ContainsFunc([]string{"PYTHON", "LANG", "LC_", "LD_", "DYLD_", "OPENSSL_", "HOME"},
		func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}

// Script returns the line for sh that starts the interpreter. Values come by stdin, to stay out of
// the list of processes.
func (l Launch) Script() string {
	var script strings.Builder
	for name := range strings.FieldsSeq(l.variables) {
		fmt.Fprintf(&script, "IFS= read -r %s; export %[1]s; ", name)
	}
	arguments := " -c " + shquote.Quote(fmt.Sprintf(bootstrap, len(l.program())))
	if l.python != "" {
		return script.String() + "exec " + l.python + arguments
	}
	return script.String() + fmt.Sprintf(discovery, arguments)
}

// program is what bootstrap reads.
func (l Launch) program() string {
	return fmt.Sprintf("%sboot(SOURCES, %s, %+q, %s)\n", bootText(), value.Repr(l.hostCache), l.python, value.Repr(l.inText))
}
