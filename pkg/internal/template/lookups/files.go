package lookups

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pypath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// read returns the text of a file, decrypted if it is a vault.
func (o Options) read(path string) (text string, secret bool, err error) {
	data, err := textfile.Read(path)
	if err != nil || !vault.IsEncrypted(data) {
		return string(data), false, err
	}
	if data, err = o.Keys.Decrypt(data); err != nil {
		return "", true, fmt.Errorf("%s: %w", path, err)
	}
	return string(data), true, nil
}

func (o Options) contents(c *jinja.Call, name string) (string, error) {
	path, err := FindFile(c.Vars(), "files", name)
	if err != nil {
		return "", err
	}
	text, secret, err := o.read(path)
	if secret {
		c.MarkSecret()
	}
	if err != nil {
		return "", err
	}
	return text, spendText(c, text)
}

const bytesPerStep, stepsPerAccess = 32, 100

// spendText charges for text that came from outside.
func spendText(c *jinja.Call, text string) error {
	if err := jinja.CheckText(len(text)); err != nil {
		return err
	}
	return c.Spend(stepsPerAccess + len(text)/bytesPerStep)
}

func (o Options) file(c *jinja.Call, name string, given *options) ([]any, error) {
	text, err := o.contents(c, name)
	if given.flag("lstrip", false) {
		text = strings.TrimLeftFunc(text, pytext.IsSpace)
	}
	if given.flag("rstrip", true) {
		text = strings.TrimRightFunc(text, pytext.IsSpace)
	}
	return []any{text}, err
}

func (o Options) unvault(c *jinja.Call, name string, _ *options) ([]any, error) {
	text, err := o.contents(c, name)
	return []any{text}, err
}

// readTable returns the text of the file that the options of csvfile or ini name.
func readTable(c *jinja.Call, o *options, fallback string) (path, text string, err error) {
	if path, err = FindFile(c.Vars(), "files", o.text("file", fallback)); err != nil {
		return "", "", fmt.Errorf("%s: %w", phrase.NoSuchFile, err)
	}
	data, err := textfile.Read(path)
	if err != nil {
		return "", "", err
	}
	decoded, err := pytext.Decode(string(data), o.text("encoding", "utf-8"), pytext.Strict)
	if err != nil {
		return "", "", fmt.Errorf("%s: %w", path, err)
	}
	text = pytext.UniversalNewlines(decoded)
	return path, text, spendText(c, text)
}

// fileGlob gives the matches in the first place that has any, in the order of the directory.
func fileGlob(c *jinja.Call, term string, _ *options) ([]any, error) {
	p, err := placesOf(c.Vars())
	if err != nil {
		return nil, err
	}
	dir, pattern := path.Split(term)
	if dir != "" {
		found, ok := p.find("files", dir)
		if !ok {
			return nil, nil
		}
		return texts(pypath.GlobFiles(strings.TrimSuffix(found, "/") + "/" + pattern)), nil
	}
	for _, place := range p.search {
		for _, dir := range []string{filepath.Join(place, "files"), place} {
			if matches := pypath.GlobFiles(dir + "/" + pattern); matches != nil {
				return texts(matches), nil
			}
		}
	}
	return nil, nil
}
