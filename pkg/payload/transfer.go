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
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func buildUnarchive(s *step) error {
	if s.args.Has("copy") {
		if s.args.Has("remote_src") {
			return phrase.Errorf(phrase.Exclusive, "('copy', 'remote_src')")
		}
		s.args.Set("remote_src", !s.flag("copy", true))
	}
	if s.lacksSrcOrDest() {
		return phrase.Errorf(phrase.NeedsArchive)
	}
	plan := &value.Dict{}
	if !s.flag("remote_src", false) {
		// The archive need not exist if creates does, and only the host knows that.
		if archive, err := s.attachNamed(s.text("src"), "source"); err == nil {
			plan.Set("archive", archive.Name)
		} else if s.text("creates") != "" {
			plan.Set("error", err.Error())
		} else {
			return err
		}
	}
	s.drop("copy", "decrypt")
	return s.runHelpers(plan)
}

func buildURI(s *step) error {
	if s.Check {
		return s.skip(phrase.NoCheckURI)
	}
	plan := &value.Dict{}
	switch {
	case s.flag("remote_src", false):
	case s.text("src") != "":
		body, err := s.attachNamed(s.text("src"), path.Base(s.text("src")))
		if err != nil {
			return err
		}
		plan.Set("src", body.Name)
	case s.text("body_format") == "form-multipart":
		parts, err := s.attachFormFiles()
		if err != nil {
			return err
		}
		plan.Set("parts", parts)
	}
	if len(s.job.Files) == 0 {
		return s.runHelper("uri")
	}
	return s.runHelpers(plan)
}

// attachFormFiles returns the job's file for each field of a form that names a file and has no content.
func (s *step) attachFormFiles() (*value.Dict, error) {
	given := s.argumentOr(nil, "body")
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
		file, err := s.attachNamed(filename, strconv.Itoa(parts.Len()))
		if err != nil {
			return nil, err
		}
		parts.Set(field, file.Name)
	}
	return parts, nil
}

func buildAssemble(s *step) error {
	if s.lacksSrcOrDest() {
		return phrase.Errorf(phrase.NeedsBoth)
	}
	if s.flag("remote_src", true) {
		s.drop("decrypt")
		return s.runHelper("assemble")
	}
	dir, info, err := s.locate("files", s.text("src"))
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return phrase.Errorf(phrase.NotFolder, dir)
	}
	fragments, err := s.fragments(dir)
	if err != nil {
		return err
	}
	whole := sourceOf(joinFragments(fragments, unescape(s.text("delimiter"))))
	s.drop("remote_src", "regexp", "delimiter", "ignore_hidden")
	p := &placement{step: s}
	p.addFile("src", dir, whole, nil)
	return p.run("assembly", dir)
}

func (s *step) fragments(dir string) ([][]byte, error) {
	pattern, err := pyre.Compile(s.text("regexp"), 0)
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
		hidden := strings.HasPrefix(entry.Name(), ".") && s.flag("ignore_hidden", false)
		if info, err := os.Stat(file); match == nil || hidden || err != nil || !info.Mode().IsRegular() {
			continue
		}
		fragment, err := s.builder.sources.load(file, s.flag("decrypt", true))
		if err == nil && !fragment.vaulted {
			fragment.Data, err = textfile.Read(file)
		}
		if err != nil {
			return nil, err
		}
		s.usedVault = s.usedVault || fragment.vaulted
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

// unescape reads backslash escapes, and leaves alone a backslash that starts none.
func unescape(text string) string {
	var out strings.Builder
	for text != "" {
		char, _, rest, err := strconv.UnquoteChar(text, 0)
		if err != nil {
			char, rest = '\\', text[1:]
		}
		out.WriteRune(char)
		text = rest
	}
	return out.String()
}
