// Package hostload reads inventory sources of every format, and can read them again in a later
// stage from the source field of a record.
package hostload

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// Stdin is the source that stands for standard input.
const Stdin = "-"

// Options says what to load. Salt comes first, so that an Ansible source can refine it.
type Options struct {
	SaltDir string
	Rosters []string
	// Sources are as -i takes them: files, folders, lists with commas, or Stdin.
	Sources []string
	// PlaybookDir is a folder whose group_vars and host_vars count too, or "" for none.
	PlaybookDir string
	// ScriptTimeout bounds each run of an inventory script. Zero means DefaultScriptTimeout.
	ScriptTimeout time.Duration

	Config *ansiblecfg.Config
	Keys   *vault.Keyring
	Stdin  io.Reader
	Log    *slog.Logger
}

// Loaded is an inventory that knows where it came from.
type Loaded struct {
	*hostdb.Inventory

	recipe   *value.Dict // the source field, but for its digest
	contents []byte      // the digest of the sources alone
	snapshot snapshot
	log      *slog.Logger
}

// loader is the state of one load.
type loader struct {
	hostdb.Builder
	Options

	settings  settings
	snapshot  snapshot
	replaying bool // the snapshot is from an earlier stage: run and consume nothing
	contents  hash.Hash
	warned    map[string]bool
}

// Load reads every source. Files of variables are parsed later, when a host needs them.
func Load(o Options) (*Loaded, error) {
	return load(o, nil)
}

func load(o Options, earlier snapshot) (*Loaded, error) {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	settings, err := readSettings(o.Config)
	if err != nil {
		return nil, err
	}
	l := &loader{
		Builder: hostdb.NewBuilder(settings.Settings), Options: o, settings: settings,
		snapshot: earlier, replaying: earlier != nil, contents: sha256.New(), warned: map[string]bool{},
	}
	if !l.replaying {
		l.snapshot = snapshot{}
	}
	fmt.Fprintln(l.contents, settings.Settings)
	if err := l.readSalt(); err != nil {
		return nil, err
	}
	var sources []string
	for _, source := range o.Sources {
		again, err := l.readSource(source)
		if err != nil {
			return nil, err
		}
		sources = append(sources, again)
	}
	loaded := &Loaded{Inventory: l.Finish(), recipe: l.recipe(sources), contents: l.contents.Sum(nil), snapshot: l.snapshot, log: o.Log}
	if o.PlaybookDir != "" {
		if err := loaded.usePlaybookDir(o.PlaybookDir, l.yamlOptions()); err != nil {
			return nil, err
		}
	}
	return loaded, nil
}

func (l *loader) yamlOptions() yaml11.Options {
	return yaml11.Options{Keys: l.Keys, Log: l.Log}
}

// warn says a thing once, however many lines repeat the mistake.
func (l *loader) warn(place diag.Place, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if key := place.File + message; !l.warned[key] {
		l.warned[key] = true
		l.Log.Warn(place.String() + ": " + message)
	}
}

// readSource returns the name by which a stage in another folder finds the source again.
func (l *loader) readSource(source string) (string, error) {
	if source == Stdin {
		return source, l.readStream(source, "stdin", func() ([]byte, error) { return textfile.ReadAll(l.Stdin) })
	}
	if strings.HasPrefix(source, longListPrefix) && l.replaying {
		return source, l.readHostList(string(l.snapshot[source]))
	}
	path := source
	if !strings.Contains(source, ",") && strings.ContainsAny(source, "~$") && !l.replaying {
		path = l.Config.Path(ansiblecfg.Setting{Default: source})
	}
	whole := absolute(path)
	info, err := os.Stat(path)
	switch _, wasStream := l.snapshot[whole]; {
	case wasStream || err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0 || whole == "/dev/stdin":
		return whole, l.readStream(whole, path, func() ([]byte, error) { return textfile.Read(path) })
	case err != nil && strings.Contains(source, ","):
		return l.keepHostList(source), l.readHostList(source)
	case errors.Is(err, fs.ErrNotExist) && !strings.Contains(source, "/"):
		return "", diag.WithHint(textfile.Failed(path, err), fmt.Sprintf("to name a host instead of a file, add a comma: -i %s,", source))
	case err != nil:
		return "", textfile.Failed(path, err)
	case info.IsDir():
		return whole, l.readTopFolder(path)
	}
	if err := l.readFile(path, info); err != nil {
		return "", err
	}
	return whole, l.AddFolder(filepath.Dir(path), l.yamlOptions())
}

func (l *loader) readTopFolder(path string) error {
	count, err := l.readFolder(path)
	if err != nil {
		return err
	}
	if count == 0 {
		return diag.Place{File: path}.Errorf("the folder holds no inventory file")
	}
	return l.AddFolder(path, l.yamlOptions())
}

func (l *loader) readFolder(folder string) (count int, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return 0, textfile.Failed(folder, err)
	}
	for _, entry := range entries {
		if l.settings.ignores(entry.Name()) {
			continue
		}
		path, files := filepath.Join(folder, entry.Name()), 1
		info, err := os.Stat(path)
		switch {
		case err != nil:
			err = textfile.Failed(path, err)
		case info.IsDir():
			files, err = l.readFolder(path)
		case info.Mode().IsRegular():
			err = l.readFile(path, info)
		default:
			err = diag.Place{File: path}.Errorf("neither a file nor a folder")
		}
		if err != nil {
			return 0, err
		}
		count += files
	}
	return count, nil
}

func (l *loader) readFile(path string, info fs.FileInfo) error {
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

// readStream reads what can be read only once.
func (l *loader) readStream(key, name string, read func() ([]byte, error)) error {
	raw, known := l.snapshot[key]
	if !known && l.replaying {
		return errChanged
	}
	if !known {
		var err error
		if raw, err = read(); err != nil {
			return err
		}
		if len(raw) == 0 && name != os.DevNull {
			return diag.WithHint(diag.Place{File: name}.Errorf("the input is empty"), "check the command that should have written the inventory")
		}
		l.snapshot[key] = raw
	}
	return l.readStatic(&input{name: name}, raw)
}

// note adds something that was read to the digest.
func (l *loader) note(name string, content []byte) {
	fmt.Fprintf(l.contents, "%q %d\n", name, len(content))
	l.contents.Write(content)
}

// absolute leaves a path as it is if there is no working folder.
func absolute(path string) string {
	whole, _ := filepath.Abs(path)
	return cmp.Or(whole, path)
}
