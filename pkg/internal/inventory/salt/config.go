package salt

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pypath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// maxIncludeDepth ends includes that name each other.
const maxIncludeDepth = 10

// config is the master's settings.
type config map[string]setting

type setting struct {
	value any
	place diag.Place
}

func (c config) text(name string) string {
	if v := c[name].value; v != nil {
		return value.Str(v)
	}
	return ""
}

// merge puts another file of the same include on top, at every depth.
func (c config) merge(upper config) {
	for name, s := range upper {
		c[name] = setting{merged(c[name].value, s.value), s.place}
	}
}

func merged(lower, upper any) any {
	switch upper := upper.(type) {
	case *value.Dict:
		if lower, ok := lower.(*value.Dict); ok {
			both := lower.Clone()
			for key, v := range upper.Pairs() {
				below, _ := lower.Lookup(key)
				both.Store(key, merged(below, v))
			}
			return both
		}
	case *value.List:
		if lower, ok := lower.(*value.List); ok {
			added := slices.DeleteFunc(slices.Clone(upper.Items), func(item any) bool {
				return slices.ContainsFunc(lower.Items, func(old any) bool { return value.Equal(old, item) })
			})
			return value.NewList(slices.Concat(lower.Items, added)...)
		}
	}
	return upper
}

func configOf(document *yaml11.Document, dict *value.Dict) config {
	c := config{}
	for name, v := range dict.All() {
		c[name] = setting{v, diag.Place{File: document.File, Line: document.KeyLine(dict, name)}}
	}
	return c
}

func (r Reader) load(path string) (*yaml11.Document, *value.Dict, error) {
	raw, err := r.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	return r.parse(raw, path)
}

func (r Reader) readSaltfile(path string) (config, error) {
	if path == "" {
		return nil, nil
	}
	document, top, err := r.load(path)
	return configOf(document, value.Field[*value.Dict](top, program)), err
}

// readConfig reads, lowest first: master, master.d, the files of include, and the Saltfile.
func (r Reader) readConfig(at Location) (config, error) {
	c := config{}
	if at.Dir == "" {
		return c, nil
	}
	master := cmp.Or(at.Master, filepath.Join(at.Dir, "master"))
	if system.Exists(master) {
		document, top, err := r.load(master)
		if err != nil {
			return nil, err
		}
		c = configOf(document, top)
	} else if err := r.checkDir(at); err != nil {
		return nil, err
	}
	dropIns, given := c["default_include"]
	if !given {
		dropIns.value = "master.d/*.conf"
	}
	dropIns.place = diag.Place{} // these may match nothing
	for _, patterns := range []setting{dropIns, c["include"]} {
		included, err := r.include(patterns, master, 0)
		if err != nil {
			return nil, err
		}
		maps.Copy(c, included)
	}
	project, err := r.readSaltfile(at.Saltfile)
	maps.Copy(c, project)
	c.locateKey(at.Dir)
	return c, err
}

// checkDir only warns of a missing directory if something else may name the roster.
func (r Reader) checkDir(at Location) error {
	info, err := os.Stat(at.Dir)
	switch {
	case err == nil && info.IsDir():
		return nil
	case err == nil:
		return diag.WithHint(fmt.Errorf("the Salt config directory %s is a file", at.Dir), "name the directory that holds master, or use --roster")
	case !errors.Is(err, fs.ErrNotExist):
		return textfile.Failed(at.Dir, err)
	case at.Saltfile == "" && len(at.Rosters) == 0:
		return diag.WithHint(fmt.Errorf("the Salt config directory %s does not exist", at.Dir), "name it with --salt-dir, or a roster with --roster")
	}
	r.Warn(diag.Place{File: at.Dir}, "the Salt config directory does not exist")
	return nil
}

func (r Reader) include(patterns setting, from string, depth int) (config, error) {
	paths, err := r.includedFiles(patterns, from)
	if err == nil && len(paths) > 0 && depth == maxIncludeDepth {
		err = patterns.place.Errorf("includes nest deeper than the limit of %d: do they name each other?", maxIncludeDepth)
	}
	if err != nil {
		return nil, err
	}
	c := config{}
	for _, path := range paths {
		document, top, err := r.load(path)
		if err != nil {
			return nil, err
		}
		own := configOf(document, top)
		nested, err := r.include(own["include"], path, depth+1)
		if err != nil {
			return nil, err
		}
		maps.Copy(own, nested)
		c.merge(own)
	}
	return c, nil
}

func (r Reader) includedFiles(patterns setting, from string) (paths []string, err error) {
	for _, written := range texts(patterns.value) {
		matches, err := system.Glob(filepath.Dir(from), pypath.ExpandUser(written))
		if err != nil {
			return nil, patterns.place.Errorf("include %s: %w", written, err)
		}
		if len(matches) == 0 && patterns.place.File != "" {
			r.Warn(patterns.place, "include %s matches no file", written)
		}
		paths = append(paths, matches...)
	}
	return paths, nil
}

// texts returns the items of a list, or one value, as text. Anything false has none.
func texts(v any) []string {
	if !value.Truthy(v) {
		return nil
	}
	return pyvalue.Strs(v)
}

// locateKey fills ssh_priv with the key that salt-ssh falls back on, if that exists.
func (c config) locateKey(dir string) {
	key := filepath.Join(c.pkiDir(dir), "ssh", "salt-ssh.rsa")
	if home := pypath.ExpandUser("~/.ssh/id_rsa"); c["ssh_use_home_key"].value == true && system.Exists(home) {
		key = home
	}
	if whole, err := filepath.Abs(key); err == nil && c.text("ssh_priv") == "" && system.Exists(key) {
		c["ssh_priv"] = setting{value: whole}
	}
}

// pkiDir returns pki_dir below root_dir, where it may be already.
func (c config) pkiDir(dir string) string {
	root, named := c.text("root_dir"), c.text("pki_dir")
	if root == "" {
		return cmp.Or(named, filepath.Join(dir, "pki", "master"))
	}
	root, _ = filepath.Abs(root) // without a working directory there is no key to find
	if named == root || strings.HasPrefix(named, root+"/") {
		return named
	}
	return filepath.Join(root, cmp.Or(named, filepath.Join(stockDir, "pki", "master")))
}

// hostKeyArgs returns the arguments for ssh that the settings about host keys stand for.
func (r Reader) hostKeyArgs(c config) (args []string) {
	forgets := value.Truthy(c["no_host_keys"].value)
	if forgets || value.Truthy(c["ignore_host_keys"].value) {
		args = []string{"-o", "StrictHostKeyChecking=no"}
	}
	file := pypath.ExpandUser(c.text("known_hosts_file"))
	switch {
	case forgets:
		file = os.DevNull
	case file == "":
		return args
	case !system.Exists(file):
		r.Warn(c["known_hosts_file"].place, "known_hosts_file %s does not exist, so it is passed over, as by salt-ssh", file)
		return args
	}
	file, _ = filepath.Abs(file) // it was found
	if strings.ContainsAny(file, ` '"\#`) {
		file = `"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(file) + `"`
	}
	return append(args, "-o", "UserKnownHostsFile="+shquote.Quote(strings.ReplaceAll(file, "%", "%%")))
}

func (c config) rosters(dir string) ([]string, error) {
	if backEnd := c.text("roster"); backEnd != "" && backEnd != "flat" {
		return nil, diag.WithHint(c["roster"].place.Errorf("the roster back end %s is not supported, only flat", backEnd), "name a flat roster with --roster")
	}
	// Salt takes a relative path from the working directory, which people keep beside the config.
	path := pypath.ExpandUser(c.text("roster_file"))
	if path == "" || !filepath.IsAbs(path) && !system.Exists(path) {
		path = filepath.Join(dir, cmp.Or(path, "roster"))
	}
	return []string{path}, nil
}

// minionDefaults returns the roster keys that every entry starts with.
func (c config) minionDefaults() (config, error) {
	defaults := config{"user": {value: "root"}}
	for _, key := range []string{"port", "user", "passwd", "priv", "priv_passwd", "sudo", "sudo_user", "identities_only", "remote_port_forwards"} {
		if s := c["ssh_"+key]; value.Truthy(s.value) {
			defaults[key] = s
		}
	}
	defaults["ssh_options"] = c["ssh_options"]
	if c.text("ssh_timeout")+c.text("timeout") != "" {
		login, loginErr := strconv.Atoi(cmp.Or(c.text("ssh_timeout"), "60"))
		answer, answerErr := strconv.Atoi(cmp.Or(c.text("timeout"), "5"))
		if loginErr != nil || answerErr != nil {
			return nil, cmp.Or(c["ssh_timeout"].place, c["timeout"].place).Errorf("ssh_timeout and timeout must be whole numbers")
		}
		defaults["timeout"] = setting{value: login + answer}
	}
	shared, err := c.mapping("roster_defaults")
	for key, v := range shared.All() {
		defaults[key] = setting{v, c["roster_defaults"].place}
	}
	return defaults, err
}

// mapping also takes a list of mappings, which is how Salt's users keep nodegroups in order.
func (c config) mapping(name string) (*value.Dict, error) {
	whole := &value.Dict{}
	for _, part := range pyvalue.AsList(c[name].value) {
		dict, isMapping := part.(*value.Dict)
		if !isMapping {
			return nil, c[name].place.Errorf("%s must be a mapping", name)
		}
		whole.Update(dict)
	}
	return whole, nil
}
