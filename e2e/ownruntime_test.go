package e2e

import (
	"fmt"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
)

const probeModule = `#!/usr/bin/python
from ansible.module_utils.basic import AnsibleModule, env_fallback
module = AnsibleModule(
    dict(
        s=dict(aliases=["t"]), i=dict(type="int"), f=dict(type="float"), b=dict(type="bool"), d=dict(type="dict"),
        l=dict(type="list", elements="int"), p=dict(type="path"), j=dict(type="json"), pw=dict(no_log=True),
        c=dict(choices=["a", "b", "yes"], default="a"), zone=dict(fallback=(env_fallback, ["TZ"])),
        nest=dict(type="dict", options=dict(n=dict(type="int", required=True), key=dict(no_log=True))),
    ),
    mutually_exclusive=[["i", "f"]], required_if=[["c", "b", ["s"]]], required_together=[["p", "j"]],
)
if module.params["f"]:
    module.warn("careful")
module.exit_json(params=module.params, said="x %s y" % module.params["pw"], ran=module.run_command("echo 'a  b' $TZ"))
`

// The runtime that stands in for ansible-core must answer as the real one does.
func TestOwnRuntimeAgreesWithAnsible(t *testing.T) {
	t.Parallel()
	tasks := `
probe -a '{"s": 1, "i": "3", "b": "yes", "l": "1,2", "d": "a=1 b=2", "p": "~/x", "j": {"a": 1}, "pw": "hunter2"}'
probe -a '{"t": true, "d": "{\"a\": 1}", "l": 5, "i": 3.0, "c": true}'
probe -a '{"s": [1], "d": "a=1,b=\"x y\"", "f": "2", "pw": 12, "nest": {"n": "4", "key": "hunter2"}}'
probe -a '{"s": "a", "t": "b"}'
probe -a '{"nest": {}}' --no-log
probe -a c=z
probe -a c=b
probe -a 'i=1 f=1'
probe -a p=x
probe -a i=3.5 --no-log
probe -a b=maybe --no-log
probe -a unknown=1 --no-log
probe --check
ping
ping -a data=hello
command -a 'echo $TZ "a  b"'
command -a false
command -a 'no-such-program x'
command -a 'pwd chdir=/'
command -a 'pwd chdir=/no/such/folder'
command -a 'true creates=/'
command -a 'true removes=/no/such/file'
command -a true --check
command -a 'true creates=/no/such/file' --check
command -a '{"argv": ["cat"], "stdin": "x", "strip_empty_ends": false}'
shell -a 'echo a; echo b >&2; exit 3'
shell -a 'echo ${BASH_VERSION:+bash} executable=/bin/bash'
`
	sh := newShell(t)
	sh.write("library/probe.py", probeModule)
	sh.write("tasks", tasks[1:])
	const line = `while read -r task; do
		echo "$task"
		echo '{"host": "localhost"}' | eval "%spayload-build -c local -m $task" |
			remote-exec --jq '[.status, (.result | del(.start, .end, .delta, .exception))]'
	done < tasks`
	own := sh.run(fmt.Sprintf(line, ""))
	ansible := sh.run(fmt.Sprintf(line, "PATH=$PATH:"+testenv.Ansible(t)+" "))
	sh.write("own", own.stdout)
	sh.write("ansible", ansible.stdout)
	if got := sh.output(`grep -c '^\["' own`); got != sh.output("wc -l < tasks | tr -d ' '") {
		t.Errorf("only %s tasks gave a result:\n%s", got, own.stderr)
	}
	if difference := sh.run("diff -U1 ansible own"); difference.status != 0 {
		t.Error(difference.stdout)
	}
}
