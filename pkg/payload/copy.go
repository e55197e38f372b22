package payload

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// placement is what a task puts on a host. Its plan is described in the launcher's place.py.
type placement struct {
	*step
	files, folders, links []any
}

// addFile plans to put content at a path below dest. origin is how a diff names it.
func (p *placement) addFile(relative, origin string, content source, info fs.FileInfo) *value.Dict {
	entry := value.DictOf("name", p.attach(strconv.Itoa(len(p.files)), content).Name,
		"path", relative, "origin", origin, "checksum", content.checksum, "size", int(content.Size))
	if info != nil && p.text("mode") == "preserve" {
		entry.Set("mode", permissions(info))
	}
	p.files = append(p.files, entry)
	return entry
}

// run makes the job. The kind is file, content, tree or assembly.
func (p *placement) run(kind, origin string) error {
	p.drop("decrypt")
	plan := value.DictOf("kind", kind, "origin", origin, "force", p.flag("force", true), "follow", p.flag("follow", false),
		"files", value.NewList(p.files...))
	if kind == "tree" {
		plan.Set("folders", value.NewList(p.folders...))
		plan.Set("links", value.NewList(p.links...))
	}
	if p.Diff {
		limit, err := p.builder.options.Config.Int(ansiblecfg.Defaults("max_diff_size", "ANSIBLE_MAX_DIFF_SIZE", "104448"))
		if err != nil {
			return err
		}
		plan.Set("max_diff_size", limit)
	}
	return p.runHelpers(plan)
}

func buildCopy(s *step) error {
	content, _ := s.args.Get("content")
	src := s.text("src")
	switch {
	case src == "" && content == nil:
		return s.finish("failed", true, "msg", phrase.NeedsSource)
	case s.text("dest") == "":
		return s.finish("failed", true, "msg", phrase.NeedsDest)
	case src != "" && content != nil:
		return s.finish("failed", true, "msg", phrase.TwoSources)
	case content != nil && strings.HasSuffix(s.text("dest"), "/"):
		return s.finish("failed", true, "msg", phrase.ContentToFolder)
	case content != nil:
		return copyContent(s, content)
	case s.flag("remote_src", false):
		s.drop("decrypt")
		return s.runHelper("copy")
	}
	path, info, err := s.locate("files", src)
	if err != nil {
		return err
	}
	p := &placement{step: s}
	if !info.IsDir() {
		if err := p.addPath(path, filepath.Base(path), info); err != nil {
			return err
		}
		return p.run("file", path)
	}
	origin, prefix := path, filepath.Base(path)+"/"
	if strings.HasSuffix(src, "/") {
		origin, prefix = path+"/", ""
	} else if filepath.Base(src) == "." && !filepath.IsAbs(src) {
		origin, prefix = path+"/.", "./"
	}
	if err := p.addTree(path, prefix, []fs.FileInfo{info}); err != nil {
		return err
	}
	return p.run("tree", origin)
}

func copyContent(s *step, content any) (err error) {
	data := []byte(value.Str(content))
	switch content := content.(type) {
	case *value.Dict, *value.List, value.Tuple:
		if data, err = pythonJSON.Append(nil, content); err != nil {
			return err
		}
	case value.Bytes:
		data = []byte(content)
	}
	s.drop("content", "remote_src")
	p := &placement{step: s}
	p.addFile(filepath.Base(s.text("dest")), s.text("dest"), sourceOf(data), nil)
	if s.text("mode") == "preserve" {
		s.args.Set("mode", "0600") // that of the temporary file in which Ansible keeps content
	}
	return p.run("content", s.text("dest"))
}

func (p *placement) addPath(path, relative string, info fs.FileInfo) error {
	content, err := p.builder.sources.load(path, p.flag("decrypt", true))
	if err == nil {
		p.addFile(relative, path, content, info)
	}
	return err
}

// addTree plans a folder's content. A link stays one if it is not to be followed, or leads nowhere or in a circle.
func (p *placement) addTree(dir, prefix string, ancestors []fs.FileInfo) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path, relative := filepath.Join(dir, entry.Name()), prefix+entry.Name()
		info, err := os.Stat(path)
		isAncestor := func(ancestor fs.FileInfo) bool { return os.SameFile(ancestor, info) }
		switch {
		case entry.Type() == fs.ModeSymlink && (err != nil || !p.flag("local_follow", true) || slices.ContainsFunc(ancestors, isAncestor)):
			var target string
			target, err = os.Readlink(path)
			p.links = append(p.links, value.DictOf("path", relative, "target", target))
		case err != nil:
		case info.IsDir():
			p.folders = append(p.folders, relative)
			err = p.addTree(path, relative+"/", append(slices.Clip(ancestors), info))
		default:
			err = p.addPath(path, relative, info)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func buildTemplate(s *step) error {
	if s.lacksSrcOrDest() {
		return phrase.Errorf(phrase.NeedsBoth)
	}
	if s.text("state") != "" {
		return phrase.Errorf(phrase.TemplateState)
	}
	if !slices.Contains([]string{"", "\n", "\r", "\r\n", `\n`, `\r`, `\r\n`}, s.text("newline_sequence")) {
		return phrase.Errorf(phrase.BadNewline, `\n, \r or \r\n`)
	}
	path, info, err := s.locate("templates", s.text("src"))
	if err != nil {
		return err
	}
	text, err := s.Scope.RenderFile(path, scope.FileOptions{Name: s.text("src"), Dest: s.text("dest"), Syntax: s.args})
	if err != nil {
		return err
	}
	p := &placement{step: s}
	entry := p.addFile(filepath.Base(path), path, sourceOf([]byte(text)), info)
	if encoding := s.text("output_encoding"); encoding != "" && !strings.EqualFold(encoding, "utf-8") {
		entry.Set("encoding", encoding) // Python's names and codecs are on the host
	}
	s.drop("block_start_string", "block_end_string", "variable_start_string", "variable_end_string", "comment_start_string",
		"comment_end_string", "newline_sequence", "trim_blocks", "lstrip_blocks", "output_encoding")
	return p.run("file", path)
}
