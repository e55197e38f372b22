package agent

import (
	"embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
)

//go:embed python/*.py
var pythonFiles embed.FS

// program is the agent's Python as one text.
var program = sync.OnceValue(func() string {
	var text strings.Builder
	relativeImport := regexp.MustCompile(`(?m)^from \.\w+ import (\([^)]*\)|.*)`)
	for _, name := range []string{"wire", "bytecode", "postponed", "library", "tmpdir", "startup", "watch", "task", "checkpoint", "fork", "child", "server"} {
		source, _ := pythonFiles.ReadFile("python/" + name + ".py") // embedded, so it is there
		text.Write(relativeImport.ReplaceAll(source, nil))
	}
	return text.String()
})

// greeting starts the line by which Python announces itself, and its version, among a login's noise.
const greeting = "fleetpipe-agent "

// bootstrap is valid in any Python, so that one that is too old can say so. It takes the current
// folder off the import path, and runs the program that follows on stdin.
const bootstrap = `import os,sys;sys.path[:]=filter(None,sys.path);` +
	`os.write(1,("fleetpipe-"+"agent %%d.%%d\n"%%sys.version_info[:2]).encode());` +
	`exec(sys.stdin.buffer.read(%d),{"__name__":"` + Mark + `"})`

// Mark is in the arguments of every agent's process.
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

func (l Launch) program() string {
	return fmt.Sprintf("%smain(%q == \"true\", %+q)\n", program(), strconv.FormatBool(l.hostCache), l.python)
}
