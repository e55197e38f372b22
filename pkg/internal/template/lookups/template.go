package lookups

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytime"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// FileOptions say how to render a template file.
type FileOptions struct {
	Options
	Syntax jinja.Syntax
	Dest   string // for template_destpath
}

// Rendered is the text of a rendered template file.
type Rendered struct {
	Text   string
	Path   string // of the template
	Secret bool
}

// RenderFile finds a template, and returns what the template module would write.
func RenderFile(vars *jinja.Vars, name string, o FileOptions) (Rendered, error) {
	path, p, err := findFile(vars, "templates", name)
	if err != nil {
		return Rendered{}, err
	}
	result, err := o.render(vars, name, path, nil, withTemplateDirs(append(p.search, p.base, filepath.Dir(path))))
	rendered := Rendered{Path: path, Secret: result.Secret}
	if data, ok := result.Value.(value.Bytes); ok {
		rendered.Text = string(data)
	} else if result.Value != nil {
		rendered.Text = value.Str(result.Value)
	}
	return rendered, err
}

func (o Options) template(c *jinja.Call, name string, given *options) ([]any, error) {
	path, p, err := findFile(c.Vars(), "templates", name)
	if err != nil {
		return nil, err
	}
	syntax := jinja.DefaultSyntax()
	syntax.VariableStart = given.text("variable_start_string", syntax.VariableStart)
	syntax.VariableEnd = given.text("variable_end_string", syntax.VariableEnd)
	syntax.CommentStart = given.text("comment_start_string", syntax.CommentStart)
	syntax.CommentEnd = given.text("comment_end_string", syntax.CommentEnd)
	syntax.TrimBlocks = given.flag("trim_blocks", true)
	extra, ok := given.get("template_vars", value.NewDict(0)).(*value.Dict)
	if !ok {
		return nil, jinja.TypeErrorf("template_vars must be a dict")
	}
	dirs := append([]string{filepath.Dir(path)}, withTemplateDirs(p.search)...)
	result, err := FileOptions{Options: o, Syntax: syntax}.render(c.Vars(), name, path, extra, dirs)
	if result.Omitted {
		return []any{jinja.Omit}, err
	}
	return []any{result.Value}, err
}

func withTemplateDirs(places []string) []string {
	var dirs []string
	for _, place := range places {
		if !slices.Contains(dirs, place) {
			dirs = append(dirs, filepath.Join(place, "templates"), place)
		}
	}
	return dirs
}

func (o FileOptions) render(vars *jinja.Vars, name, path string, extra *value.Dict, dirs []string) (jinja.Result, error) {
	source, secret, err := o.read(path)
	if err != nil {
		return jinja.Result{Secret: secret}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return jinja.Result{}, textfile.Failed(path, err)
	}
	about := o.describe(name, path, info)
	if !vars.Has("ansible_managed") {
		managed, err := o.managed(info)
		if err != nil {
			return jinja.Result{}, err
		}
		vars = vars.WithDefinitions(value.DictOf("ansible_managed", managed))
	}
	about.Update(extra)
	return vars.With(about).RenderFile(jinja.File{Path: path, Source: source, Secret: secret, Syntax: o.Syntax, SearchPath: dirs})
}

// describe returns the variables that tell a template about itself.
func (o FileOptions) describe(name, path string, info os.FileInfo) *value.Dict {
	host, _ := os.Hostname()
	owner := userName(int(info.Sys().(*syscall.Stat_t).Uid))
	return value.DictOf(
		"template_host", host, "template_path", name, "template_fullpath", path, "template_destpath", pyvalue.OrNone(o.Dest),
		"template_uid", owner, "template_mtime", jinja.Naive(info.ModTime()), "template_run_date", jinja.Naive(time.Now()),
	)
}

// managed returns the definition of ansible_managed. The setting goes through Python's str.format and strftime,
// and is then a template. Its fields become variables, so that a file's name is never rendered.
func (o FileOptions) managed(info os.FileInfo) (any, error) {
	text, origin, _ := o.Config.Lookup(setting.Of("DEFAULT_MANAGED_STR"))
	if strings.ContainsAny(text, "{}") {
		if rest := strings.NewReplacer("{{", "", "}}", "", "{host}", "", "{uid}", "", "{file}", "").Replace(text); strings.ContainsAny(rest, "{}") {
			return nil, fmt.Errorf("%s: ansible_managed may hold {host}, {uid} and {file}; any other brace must be doubled", origin)
		}
		text = strings.NewReplacer(
			"{{", "{", "}}", "}", "{host}", "{{ template_host }}", "{uid}", "{{ template_uid }}", "{file}", "{{ template_path }}",
		).Replace(text)
	}
	return value.Trusted(pytime.CStrftime(text, info.ModTime()), origin.File, origin.Line), nil
}

func userName(uid int) string {
	if account, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return account.Username
	}
	return strconv.Itoa(uid)
}
