package payload

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyre"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func buildUnarchive(d *draft) error {
	if d.args.Has("copy") {
		if d.args.Has("remote_src") {
			return phrase.Errorf(phrase.Exclusive, "('copy', 'remote_src')")
		}
		d.args.Set("remote_src", !d.flag("copy", true))
	}
	if d.lacksSrcOrDest() {
		return phrase.Errorf(phrase.NeedsArchive)
	}
	plan := &value.Dict{}
	if !d.flag("remote_src", false) {
		// The archive need not exist if creates does, and only the host knows that.
		if archive, err := d.attachNamed(d.text("src"), "source"); err == nil {
			plan.Set("archive", archive.Name)
		} else if d.text("creates") != "" {
			plan.Set("error", err.Error())
		} else {
			return err
		}
	}
	d.drop("copy", "decrypt")
	return d.runPlan(plan)
}

func buildURI(d *draft) error {
	if d.Check {
		return d.skip(phrase.NoCheckURI)
	}
	plan := &value.Dict{}
	switch {
	case d.flag("remote_src", false):
	case d.text("src") != "":
		body, err := d.attachNamed(d.text("src"), path.Base(d.text("src")))
		if err != nil {
			return err
		}
		plan.Set("src", body.Name)
	case d.text("body_format") == "form-multipart":
		parts, err := d.attachFormFiles()
		if err != nil {
			return err
		}
		plan.Set("parts", parts)
	}
	if len(d.job.Files) == 0 {
		return d.handOverTo("uri")
	}
	return d.runPlan(plan)
}

// attachFormFiles returns the job's file for each field of a form that names a file and has no content.
func (d *draft) attachFormFiles() (*value.Dict, error) {
	given := d.argumentOr(nil, "body")
	body, ok := given.(*value.Dict)
	if !ok {
		return nil, phrase.Errorf(phrase.BadForm, value.TypeName(given))
	}
	parts := &value.Dict{}
	for field, v := range body.All() {
		part, _ := v.(*value.Dict)
		filename := value.Field[string](part, "filename")
		if content, _ := part.Get("content"); filename == "" || value.Truthy(content) {
			continue
		}
		file, err := d.attachNamed(filename, strconv.Itoa(parts.Len()))
		if err != nil {
			return nil, err
		}
		parts.Set(field, file.Name)
	}
	return parts, nil
}

func buildAssemble(d *draft) error {
	if d.lacksSrcOrDest() {
		return phrase.Errorf(phrase.NeedsBoth)
	}
	if d.flag("remote_src", true) {
		d.drop("decrypt")
		return d.handOverTo("assemble")
	}
	dir, info, err := d.locate("files", d.text("src"))
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return phrase.Errorf(phrase.NotDir, dir)
	}
	fragments, err := d.fragments(dir)
	if err != nil {
		return err
	}
	delimiter, err := pytext.UnescapeBytes(d.text("delimiter"))
	if err != nil {
		return fmt.Errorf("delimiter: %w", err)
	}
	whole := sourceOf(joinFragments(fragments, delimiter))
	d.drop("remote_src", "regexp", "delimiter", "ignore_hidden")
	p := &placement{draft: d}
	p.addFile("src", dir, whole, nil)
	return p.run("assembly", dir)
}

func (d *draft) fragments(dir string) ([][]byte, error) {
	pattern, err := pyre.Compile(d.text("regexp"), 0)
	if err != nil {
		return nil, fmt.Errorf("regexp: %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var fragments [][]byte
	for _, entry := range entries {
		file := filepath.Join(dir, entry.Name())
		match, err := pattern.Search(entry.Name())
		if err != nil {
			return nil, fmt.Errorf("regexp: %w", err)
		}
		hidden := strings.HasPrefix(entry.Name(), ".") && d.flag("ignore_hidden", false)
		if info, err := os.Stat(file); match == nil || hidden || err != nil || !info.Mode().IsRegular() {
			continue
		}
		fragment, err := d.builder.sources.load(file, d.flag("decrypt", true))
		if err == nil && !fragment.vaulted {
			fragment.Data, err = textfile.Read(file)
		}
		if err != nil {
			return nil, err
		}
		d.usedVault = d.usedVault || fragment.vaulted
		fragments = append(fragments, fragment.Data)
	}
	return fragments, nil
}

// joinFragments starts each fragment, and each delimiter between two, on a line of its own.
func joinFragments(fragments [][]byte, delimiter string) []byte {
	var whole []byte
	for i, fragment := range fragments {
		if i > 0 && !bytes.HasSuffix(fragments[i-1], []byte("\n")) {
			whole = append(whole, '\n')
		}
		if i > 0 && delimiter != "" {
			whole = append(whole, delimiter+"\n"...)
		}
		whole = append(whole, fragment...)
	}
	return whole
}
