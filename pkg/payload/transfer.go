package payload

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/pypath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/pyre"
	"github.com/fleetpipe/fleetpipe/pkg/internal/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func buildFetch(s *step) error {
	if s.Check {
		return s.finish("skipped", true, "msg", "fetch does nothing in check mode")
	}
	if err := s.require("src", "dest"); err != nil {
		return err
	}
	dest, err := s.fetchDestination()
	if err != nil {
		return err
	}
	s.job.Downloads = []record.Download{{Name: "fetched", Path: dest}}
	return s.runHelpers(value.DictOf("dest", dest, "fail_on_missing", s.flag("fail_on_missing", true)))
}

// fetchDestination is settled before the host has any say.
func (s *step) fetchDestination() (string, error) {
	src, dest := s.text("src"), s.text("dest")
	root := pypath.ExpandUser(dest)
	if !filepath.IsAbs(root) {
		root = filepath.Join(s.builder.options.PlaybookDir, root)
	}
	relative := filepath.Join(s.Scope.Host(), src)
	switch flat := s.flag("flat", false); {
	case flat && !strings.HasSuffix(dest, "/"):
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			return "", fmt.Errorf("dest %s is a folder; end it with a slash to fetch into it", dest)
		}
		return filepath.Clean(root), nil
	case flat:
		relative = path.Base(src)
	case strings.HasPrefix(src, "~"):
		return "", errors.New("a src that starts with ~ would let the host choose the path below dest; give the whole path, or set flat")
	}
	if !filepath.IsLocal(relative) || relative == "." {
		return "", fmt.Errorf("fetching %s would write outside %s", src, dest)
	}
	return filepath.Join(root, relative), nil
}

func buildUnarchive(s *step) error {
	if s.args.Has("copy") {
		if s.args.Has("remote_src") {
			return errors.New("unarchive takes copy or remote_src, not both")
		}
		s.args.Set("remote_src", !s.flag("copy", true))
	}
	if err := s.require("src", "dest"); err != nil {
		return err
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
		return s.finish("skipped", true, "msg", "uri does nothing in check mode")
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
	body, ok := s.argumentOr(nil, "body").(*value.Dict)
	if !ok {
		return nil, errors.New("a form-multipart body must be a dict")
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
	if err := s.require("src", "dest"); err != nil {
		return err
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
		return fmt.Errorf("src %s is not a directory", dir)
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
