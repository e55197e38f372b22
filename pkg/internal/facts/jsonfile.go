package facts

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/internal/wholefile"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// schemaPrefix marks the files of ansible-core 2.19 and later, which read no others.
const schemaPrefix = "s1_"

// jsonFiles is the jsonfile cache: a file for each host.
type jsonFiles struct {
	dir, prefix string
	timeout     time.Duration // 0 is for ever
	isOld       bool          // it is shared with a release before 2.19
}

func openJSONFiles(config *ansiblecfg.Config, index *content.Index) (*jsonFiles, error) {
	seconds, err := config.Int(setting.Of("cache.jsonfile._timeout"))
	return &jsonFiles{
		dir: config.Path(setting.Of("cache.jsonfile._uri")), prefix: config.String(setting.Of("cache.jsonfile._prefix")),
		timeout: time.Duration(seconds) * time.Second, isOld: index.Root != "" && index.Minor() < 19,
	}, err
}

// path returns "" for a host whose name cannot be that of a file in the directory.
func (f *jsonFiles) path(host string) string {
	switch {
	case !isFileName(host):
		return ""
	case f.isOld:
		return filepath.Join(f.dir, f.prefix+host)
	}
	return filepath.Join(f.dir, f.prefix+schemaPrefix+host)
}

func isFileName(host string) bool {
	return filepath.IsLocal(host) && host != "." && !strings.ContainsRune(host, filepath.Separator)
}

func (f *jsonFiles) Get(host string) (*value.Dict, error) {
	path := f.path(host)
	info, err := os.Stat(path)
	if err == nil && f.timeout != 0 && time.Since(info.ModTime()) > f.timeout {
		return nil, nil
	}
	facts, err := readFile(path)
	return facts, diag.WithHint(err, "it is in the fact cache; delete it, or use play-run --flush-cache")
}

func (f *jsonFiles) Set(host string, facts *value.Dict) error {
	path := f.path(host)
	if path == "" {
		return errors.New("its name cannot be a file's")
	}
	text, err := encode(facts, f.isOld)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(f.dir, 0o777); err != nil {
		return err
	}
	return wholefile.Write(path, text, 0o644)
}

func (f *jsonFiles) Delete(host string) error {
	if err := os.Remove(f.path(host)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// readFile returns nil if there is no such file.
func readFile(path string) (*value.Dict, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	facts, err := decode(string(text))
	return facts, diag.Place{File: path}.Wrap(err)
}

// ReadSaved returns a host's facts, however old, from a jsonfile cache of any release or the directory of
// `ansible --tree`. It returns nil for a host that has none.
func ReadSaved(dir, host string, config *ansiblecfg.Config) (*value.Dict, error) {
	if !isFileName(host) {
		return nil, nil
	}
	prefix := config.String(setting.Of("cache.jsonfile._prefix"))
	for _, name := range []string{prefix + schemaPrefix + host, prefix + host, host} {
		switch saved, err := readFile(filepath.Join(dir, name)); {
		case err != nil:
			return nil, diag.WithHint(err, "--facts reads a jsonfile fact cache, or the directory that `ansible -m setup --tree DIR` writes")
		case saved == nil:
		case value.Field[bool](saved, "unreachable") || value.Field[bool](saved, "failed"):
			return nil, nil
		case saved.Has("ansible_facts"):
			return value.Field[*value.Dict](saved, "ansible_facts"), nil
		default:
			return saved, nil
		}
	}
	return nil, nil
}
