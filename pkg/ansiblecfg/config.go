// Package ansiblecfg finds and reads ansible.cfg and the ANSIBLE_* variables.
//
// It knows almost no setting by name: each package declares the [Setting] values that it uses.
// A nil *Config has neither a file nor an environment, so it gives every default.
package ansiblecfg

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyini"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
)

const (
	fileName   = "ansible.cfg"
	systemFile = "/etc/ansible/ansible.cfg"
)

// Options says where the settings come from. The zero value does what Ansible does.
type Options struct {
	// Path names the file, which must then exist. Without it the usual places are tried.
	Path string
	// NoFile reads the environment alone.
	NoFile bool
	// LookupEnv stands in for os.LookupEnv.
	LookupEnv func(name string) (string, bool)
	Log       *slog.Logger
}

// Config is one ansible.cfg, or none, with the environment on top. It is safe for concurrent use.
type Config struct {
	file      string
	ini       *pyini.File
	lookupEnv func(string) (string, bool)
}

// Load reads the first of $ANSIBLE_CONFIG, ./ansible.cfg, ~/.ansible.cfg and
// /etc/ansible/ansible.cfg that exists. A working directory that anyone can write to is skipped.
func Load(o Options) (*Config, error) {
	c := &Config{lookupEnv: o.LookupEnv}
	if c.lookupEnv == nil {
		c.lookupEnv = os.LookupEnv
	}
	if o.NoFile {
		return c, nil
	}
	path := o.Path
	if path == "" {
		if path = c.discover(o.Log); path == "" {
			return c, nil
		}
	}
	if err := c.read(fileIn(path)); err != nil {
		return nil, err
	}
	return c, nil
}

// File returns the absolute path of the file that was read, or "".
func (c *Config) File() string {
	if c == nil {
		return ""
	}
	return c.file
}

func (c *Config) discover(log *slog.Logger) string {
	if named, _ := c.lookupEnv("ANSIBLE_CONFIG"); named != "" {
		if path := fileIn(c.expand(named)); isReadable(path) {
			return path
		}
	}
	if dir, err := os.Stat("."); err == nil && isReadable(fileName) {
		if dir.Mode().Perm()&0o002 == 0 {
			return fileName
		}
		if log != nil {
			log.Warn(fileName + ": ignored, because anyone can write to this directory; run chmod o-w on it, or set ANSIBLE_CONFIG")
		}
	}
	path, _ := each.First([]string{c.expand("~/.ansible.cfg"), systemFile}, isReadable)
	return path
}

func (c *Config) read(path string) (err error) {
	if c.file, err = filepath.Abs(path); err != nil {
		return err
	}
	if extension := filepath.Ext(path); extension != ".cfg" && extension != ".ini" {
		return diag.Place{File: path}.Errorf("the name of an Ansible config file must end in .cfg or .ini")
	}
	text, err := textfile.ReadText(path)
	if err != nil {
		return err
	}
	dialect := pyini.Options{File: path, Normalize: strings.ToLower, InlineComments: true}
	c.ini, err = pyini.Parse(pytext.UniversalNewlines(text), dialect)
	if errors.Is(err, pyini.ErrNoSection) {
		return diag.WithHint(err, "start the file with [defaults]")
	}
	return err
}

// fileIn returns the ansible.cfg inside path if that is a directory, else path.
func fileIn(path string) string {
	if system.IsDir(path) {
		return filepath.Join(path, fileName)
	}
	return path
}

func isReadable(path string) bool {
	file, err := os.Open(path)
	return err == nil && file.Close() == nil
}

// MergesHashes reports whether hash_behaviour is merge, so that dictionaries combine across layers.
func (c *Config) MergesHashes() (bool, error) {
	text, origin, _ := c.Lookup(Defaults("hash_behaviour", "ANSIBLE_HASH_BEHAVIOUR", "replace"))
	if text != "merge" && text != "replace" {
		return false, fmt.Errorf("%s: hash_behaviour must be replace or merge, not %q", origin, text)
	}
	return text == "merge", nil
}
