// Package hostload reads inventory sources of every format, and can read them again in a later
// stage from the source field of a record.
package hostload

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/salt"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/sources"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// Stdin is the source that stands for standard input.
const Stdin = "-"

const notASourceHint = "if the file is no inventory, add its name to inventory_ignore_patterns in ansible.cfg"

// Options says what to load. Salt comes first, so that an Ansible source can refine it.
type Options struct {
	Salt salt.Location
	// Sources are as -i takes them: files, directories, lists with commas, or Stdin.
	Sources []string
	// PlaybookDir is a directory whose group_vars and host_vars count too, or "" for none.
	PlaybookDir string
	// ScriptTimeout bounds each run of an inventory script. Zero means DefaultScriptTimeout.
	ScriptTimeout time.Duration
	// Context, if not nil, ends a script that is running when it is cancelled.
	Context context.Context
	// Bridge runs inventory plugins, vars plugins and filters. If it is nil, each need of one is an error.
	Bridge *plugin.Bridge
	// VarsFiles are the vars plugins in plugin directories.
	VarsFiles []string

	Config *ansiblecfg.Config
	Keys   *vault.Keyring
	Stdin  io.Reader
	Log    *slog.Logger
}

// Loaded is an inventory that knows where it came from.
type Loaded struct {
	*hostdb.Inventory

	recipe       *value.Dict // the records' source field, without its digest
	contents     []byte      // the digest of the sources alone
	snapshot     snapshot
	plugins      sources.Client
	evaluated    bool
	log          *slog.Logger
	repeatedKeys string
}

// stage says how a load relates to earlier ones.
type stage int

const (
	first      stage = iota
	replaying        // streams and scripts answer from the snapshot
	refreshing       // streams answer from the snapshot, and scripts run again
)

// loader is the state of one load.
type loader struct {
	hostdb.Builder
	Options

	settings  settings
	snapshot  snapshot
	plugins   sources.Client
	stage     stage
	contents  hash.Hash
	dirs      []string // of each file and directory that has been read
	done      []string // the sources that have been read
	warnings  once.Warnings
	evaluated bool // a source has expressions, which may give other results next time
}

// Load reads every source. Files of variables are parsed later, when a host needs them.
func Load(o Options) (*Loaded, error) {
	return load(o, first, snapshot{}, nil)
}

func load(o Options, stage stage, earlier, answers snapshot) (*Loaded, error) {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	settings, err := readSettings(o.Config)
	if err != nil {
		return nil, err
	}
	if o.Bridge == nil {
		var forbidden *plugin.Runtime
		if o.Bridge, err = forbidden.Open(content.Options{PlaybookDir: o.PlaybookDir, Config: o.Config}, o.Keys, o.Log); err != nil {
			return nil, err
		}
	}
	l := &loader{
		Builder: hostdb.NewBuilder(settings.Settings), Options: o, settings: settings,
		snapshot: earlier, plugins: sources.NewClient(o.Bridge, answers), stage: stage, contents: sha256.New(),
	}
	varsPlugins, err := l.plugins.VarsPlugins(o.Config, o.VarsFiles)
	if err != nil {
		return nil, err
	}
	l.SetVarsPlugins(varsPlugins)
	fmt.Fprintln(l.contents, settings.Settings)
	saltFiles, err := l.readSalt()
	if err != nil {
		return nil, err
	}
	named, err := each.Try(o.Sources, l.readSource)
	if err != nil {
		return nil, err
	}
	loaded := &Loaded{
		Inventory: l.Finish(), recipe: l.recipe(named, saltFiles), contents: l.contents.Sum(nil),
		snapshot: l.snapshot, plugins: l.plugins, evaluated: l.evaluated, repeatedKeys: settings.repeatedKeys, log: o.Log,
	}
	if err := loaded.RunVarsPlugins(varsPlugins); err != nil {
		return nil, err
	}
	if o.PlaybookDir != "" {
		if err := loaded.usePlaybookDir(o.PlaybookDir, l.yamlOptions()); err != nil {
			return nil, err
		}
	}
	return loaded, nil
}

func (l *loader) yamlOptions() yaml11.Options {
	return yaml11.Options{Keys: l.Keys, Log: l.Log, RepeatedKeys: l.settings.repeatedKeys}
}

// warn logs a message once for each file, however many lines repeat the mistake.
func (l *loader) warn(place diag.Place, format string, args ...any) {
	l.warnings.WarnAt(l.Log, place, fmt.Sprintf(format, args...))
}

// readSource reads one source. It returns the name by which a stage in another directory finds it again.
func (l *loader) readSource(source string) (string, error) {
	if list, isKept := l.snapshot[source]; isKept && strings.HasPrefix(source, longListPrefix) {
		return source, l.readList(string(list))
	}
	path := source
	if !strings.Contains(source, ",") && strings.ContainsAny(source, "~$") && l.stage == first {
		path = l.Config.Path(ansiblecfg.Setting{Default: source})
	}
	if !strings.Contains(source, ",") && strings.Contains(path, "..") {
		path = filepath.Clean(path) // as in Ansible, link/.. is the directory that holds the link
	}
	whole := absolute(path)
	info, err := os.Stat(path)
	switch {
	case l.isStream(path):
		return whole, l.readStream(path)
	case err != nil && strings.Contains(source, ","):
		return l.keepHostList(source), l.readList(source)
	case err != nil:
		missing := textfile.Failed(path, err)
		if errors.Is(err, fs.ErrNotExist) && !strings.Contains(source, "/") {
			missing = diag.WithHint(missing, fmt.Sprintf("to name a host instead of a file, add a comma: -i %s,", source))
		}
		return whole, l.withPlugins(whole, "ini", func() error { return missing }) // a plugin's source need be no file
	case info.IsDir():
		return whole, l.readTopDir(path)
	}
	if err := l.readFile(path, info); err != nil {
		return "", err
	}
	return whole, l.AddDir(filepath.Dir(path), l.yamlOptions())
}

func (l *loader) readList(list string) error {
	return l.withPlugins(list, "host_list", func() error { return l.readHostList(list) })
}

func (l *loader) readTopDir(path string) error {
	count, err := l.readDir(path)
	if err != nil {
		return err
	}
	if count == 0 {
		return diag.Place{File: path}.Errorf("the directory holds no inventory file")
	}
	return l.AddDir(path, l.yamlOptions())
}

func (l *loader) readDir(dir string) (count int, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return 0, textfile.Failed(dir, err)
	}
	for _, entry := range entries {
		if l.settings.ignores(entry.Name()) {
			continue
		}
		path, files := filepath.Join(dir, entry.Name()), 1
		info, err := os.Stat(path)
		switch {
		case err != nil:
			err = textfile.Failed(path, err)
		case info.IsDir():
			files, err = l.readDir(path)
		case info.Mode().IsRegular():
			if err = l.readFile(path, info); err != nil {
				err = diag.WithHint(err, strings.TrimPrefix(diag.Hint(err)+"; "+notASourceHint, "; "))
			}
		default:
			err = diag.Place{File: path}.Errorf("neither a file nor a directory")
		}
		if err != nil {
			return 0, err
		}
		count += files
	}
	l.passDir(dir)
	return count, nil
}

func (l *loader) readFile(path string, info fs.FileInfo) error {
	defer l.passDir(filepath.Dir(path))
	return l.withPlugins(absolute(path), l.formatOf(path, info), func() error { return l.readOwnFormat(path, info) })
}

func (l *loader) readOwnFormat(path string, info fs.FileInfo) error {
	if info.Mode()&0o111 != 0 && l.settings.enables("script") {
		if err := l.readScript(path); !errors.Is(err, errNoProgram) {
			return err
		}
	}
	raw, err := textfile.Read(path)
	if err != nil {
		return err
	}
	return l.readStatic(&input{name: path, path: absolute(path)}, raw)
}

func (l *loader) passDir(dir string) {
	l.dirs = slices.Compact(append(l.dirs, dir))
}

// readOnce returns a file's bytes, from the snapshot if it is a stream that was read before.
func (l *loader) readOnce(path string) (raw []byte, err error) {
	key := absolute(path)
	switch raw, known := l.snapshot[key]; {
	case known:
		return raw, nil
	case !l.isStream(path):
		return textfile.Read(path)
	case l.stage != first:
		return nil, errChanged
	}
	if path == Stdin {
		raw, err = textfile.ReadAll(l.Stdin)
	} else {
		raw, err = textfile.Read(path)
	}
	l.snapshot[key] = raw
	return raw, err
}

// isStream reports whether a path can be read only once, as with -i <(command).
func (l *loader) isStream(path string) bool {
	if _, known := l.snapshot[absolute(path)]; known || path == Stdin || path == "/dev/stdin" {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
}

func (l *loader) readStream(path string) error {
	raw, err := l.readOnce(path)
	if err != nil {
		return err
	}
	in := &input{name: path}
	if path == Stdin {
		in.name = "stdin"
	}
	if len(raw) == 0 && path != os.DevNull {
		return diag.WithHint(in.at(0).Errorf("the input is empty"), "check the command that should have written the inventory")
	}
	return l.readStatic(in, raw)
}

// addToDigest records something that was read, so that a later stage can tell if it has changed.
func (l *loader) addToDigest(name string, data []byte) {
	fmt.Fprintf(l.contents, "%q %d\n", name, len(data))
	l.contents.Write(data)
}

// absolute returns an absolute path. Stdin stays as it is, as does any path if there is no working directory.
func absolute(path string) string {
	if path == Stdin {
		return path
	}
	return system.Abs(path)
}
