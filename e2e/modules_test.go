package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// moduleCase is a line of differential.tasks.
type moduleCase struct {
	line, module, args    string
	check, diff, ownWords bool
	run                   int
	ignored               []string // fields
}

// keptFrom220 holds, by module, the fields that the controller makes and that other releases make otherwise.
var keptFrom220 = map[string][]string{
	"copy":         {"src", "after_header"},
	"fetch":        {"file"},
	"gather_facts": {"deprecations", "warnings", "_ansible_facts_gathered"},
	"script":       {"failed"},
	"set_fact":     {"ansible_facts"},
	"template":     {"src"},
	"unarchive":    {"failed"},
}

// moduleCases returns each task twice for ansible-core 2.20, and once for another release.
func moduleCases(t *testing.T, isReference bool) []moduleCase {
	t.Helper()
	text, err := os.ReadFile("testdata/payload/differential.tasks")
	if err != nil {
		t.Fatal(err)
	}
	var cases []moduleCase
	for line := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n") {
		if strings.HasPrefix(line, "#") {
			continue
		}
		c := moduleCase{line: line, run: 1}
		line, c.check = strings.CutPrefix(line, "--check ")
		line, c.diff = strings.CutPrefix(line, "--diff ")
		line, c.ownWords = strings.CutPrefix(line, "--own-words ")
		c.module, c.args, _ = strings.Cut(line, " ")
		if isReference {
			cases = append(cases, c)
			c.run++
		} else {
			c.ignored = keptFrom220[c.module]
		}
		cases = append(cases, c)
	}
	return cases
}

func TestModulesGiveAnsiblesResults(t *testing.T) {
	t.Parallel()
	testenv.OnEachRelease(t, compareModules)
}

func compareModules(t *testing.T, bin string) {
	sh, fleet, cases := newShell(t), testenv.Fleet(t, 1), moduleCases(t, bin == testenv.Ansible(t))
	sh.env[0] += ":" + bin
	// Only 2.20 need have collections. The other releases borrow them.
	collections, _ := filepath.Glob(testenv.Ansible(t) + "/../lib/python3*/site-packages")
	sh.env = append(sh.env, "ANSIBLE_COLLECTIONS_PATH="+strings.Join(collections, ":"))
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if _, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); params["boundary"] != "" {
			body = bytes.ReplaceAll(body, []byte(params["boundary"]), []byte("BOUNDARY"))
		}
		fmt.Fprintf(w, "%s %s", r.Method, body)
	}))
	defer echo.Close()
	writeModuleProject(t, sh)
	sh.write("group_vars/all.yml", fmt.Sprintf("{out: %[1]s/out, url: %[2]q}", sh.dir, echo.URL))
	sh.write("ansible.cfg", "[defaults]\nvault_password_file = password\ninventory = "+fleet.Inventory+
		"\n[ssh_connection]\npipelining = true\nusetty = false\nssh_args = -o ControlMaster=auto -o ControlPersist=5\n")

	want, wantFiles := ansibleResults(t, sh, cases), treeOf(t, sh.dir+"/out")
	sh.output("rm -r out && mkdir out && inv-parse --playbook-dir . > hosts.jsonl")
	for i, c := range cases {
		line := fmt.Sprintf(`payload-build -m %s -a "$(cat args)" --check=%v --diff=%v < hosts.jsonl | remote-exec`, c.module, c.check, c.diff)
		sh.write("args", c.args)
		got := sh.records(line)[0]
		ours, theirs := stableJSON(value.Field[*value.Dict](got, "result"), c), stableJSON(want[i].(*value.Dict), c)
		if ours != theirs || value.Field[string](got, "status") != statusOfResult(want[i].(*value.Dict)) {
			t.Errorf("%s (run %d) is %s:\n     got %s\n Ansible %s", c.line, c.run, value.Field[string](got, "status"), ours, theirs)
		}
	}
	if got := treeOf(t, sh.dir+"/out"); !slices.Equal(got, wantFiles) || len(got) < 30 {
		t.Errorf("files:\n%s\nAnsible's:\n%s", strings.Join(got, "\n"), strings.Join(wantFiles, "\n"))
	}
}

func writeModuleProject(t *testing.T, sh *shell) {
	t.Helper()
	project, err := txtar.ParseFile("testdata/payload/differential.files")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range project.Files {
		sh.write(file.Name, string(file.Data))
	}
	sealed, err := vault.Encrypt([]byte("secret\n"), []byte("open sesame"), "")
	if err != nil {
		t.Fatal(err)
	}
	sh.write("files/secret.txt", string(sealed))
	sh.write("files/b.bin", "a\x00\xff")
	sh.write("files/large.txt", strings.Repeat("0123456789\n", 20000))
	sh.output("mkdir out files/tree/empty && cd files && ln -s top tree/link && ln -s absent tree/broken && tar cf tree.tar tree/sub")
}

// ansibleResults runs the cases as one playbook, and returns what each registered.
func ansibleResults(t *testing.T, sh *shell, cases []moduleCase) []any {
	t.Helper()
	tasks, names := value.NewList(), make([]string, len(cases))
	for i, c := range cases {
		args, err := value.ParseJSON(c.args)
		if err != nil {
			args = c.args
		}
		names[i] = fmt.Sprint("r", i)
		tasks.Items = append(tasks.Items,
			value.DictOf(c.module, args, "check_mode", c.check, "diff", c.diff, "register", names[i], "ignore_errors", true))
	}
	tasks.Items = append(tasks.Items, value.DictOf("copy",
		value.DictOf("dest", "{{ playbook_dir }}/results.json", "content", "{{ ["+strings.Join(names, ",")+"] | to_json }}")))
	playbook, _ := value.AppendJSON(nil, value.NewList(value.DictOf("hosts", "all", "gather_facts", false, "tasks", tasks)))
	sh.write("site.json", string(playbook))
	results, err := value.ParseJSON(sh.output("ansible-playbook site.json >&2 && cat results.json"))
	if err != nil {
		t.Fatal(err)
	}
	return results.(*value.List).Items
}

func statusOfResult(result *value.Dict) string {
	for _, status := range []string{"failed", "skipped", "changed"} {
		if value.Field[bool](result, status) {
			return status
		}
	}
	return "ok"
}

var (
	// varying holds the fields that differ between any two runs.
	varying       = strings.Fields("start end delta atime ctime mtime inode version elapsed date cache_update_time exception")
	temporaryPath = regexp.MustCompile(`/tmp/(ansible-(moduletmp|tmp)|fleetpipe)-[\w.-]+(/tmp\w+)?`)
)

// stableJSON returns a result as sorted JSON, less what may differ.
func stableJSON(result *value.Dict, c moduleCase) string {
	result = without(slices.Concat(varying, c.ignored), result).(*value.Dict)
	if c.ownWords && result.Has("msg") {
		result.Set("msg", "some words")
	}
	text, _ := value.JSONStyle{SortKeys: true}.Append(nil, result)
	return temporaryPath.ReplaceAllString(string(text), "/TEMPORARY")
}

func without(fields []string, v any) any {
	switch v := v.(type) {
	case *value.List:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = without(fields, item)
		}
		return value.NewList(items...)
	case *value.Dict:
		kept := &value.Dict{}
		for name, item := range v.All() {
			if !slices.Contains(fields, name) {
				kept.Set(name, without(fields, item))
			}
		}
		return kept
	}
	return v
}

// treeOf describes each file below dir by its mode and content.
func treeOf(t *testing.T, dir string) []string {
	t.Helper()
	var lines []string
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			target, _ := os.Readlink(path)
			data, _ := os.ReadFile(path)
			lines = append(lines, fmt.Sprintf("%s %v %s %.4x", strings.TrimPrefix(path, dir), info.Mode(), target, sha256.Sum256(data)))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return lines
}
