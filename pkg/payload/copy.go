package payload

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// placement is what a task puts on a host. Its plan is described in the launcher's place.py.
type placement struct {
	*draft
	files, dirs, links []any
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
		plan.Set("folders", value.NewList(p.dirs...))
		plan.Set("links", value.NewList(p.links...))
	}
	if p.Diff {
		limit, err := p.builder.options.Config.Int(setting.Of("MAX_FILE_SIZE_FOR_DIFF"))
		if err != nil {
			return err
		}
		plan.Set("max_diff_size", limit)
	}
	return p.runPlan(plan)
}

func buildCopy(d *draft) error {
	content, _ := d.args.Get("content")
	src := d.text("src")
	switch {
	case src == "" && content == nil:
		return d.finish("failed", true, "msg", phrase.NeedsSource)
	case d.text("dest") == "":
		return d.finish("failed", true, "msg", phrase.NeedsDest)
	case src != "" && content != nil:
		return d.finish("failed", true, "msg", phrase.TwoSources)
	case content != nil && strings.HasSuffix(d.text("dest"), "/"):
		return d.finish("failed", true, "msg", phrase.ContentToDir)
	case content != nil:
		return copyContent(d, content)
	case d.flag("remote_src", false):
		d.drop("decrypt")
		return d.handOverTo("copy")
	}
	path, info, err := d.locate("files", src)
	if err != nil {
		return err
	}
	p := &placement{draft: d}
	if !info.IsDir() {
		if err := p.addPath(path, filepath.Base(path), info); err != nil {
			return err
		}
		return p.run("file", path)
	}
	if err := checkTreeSource(src, path, info); err != nil {
		return err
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

// checkTreeSource refuses the uses of .. that Ansible mishandles. info is of src as written, and path is that cleaned.
func checkTreeSource(src, path string, info fs.FileInfo) error {
	const hint = "name the directory without .."
	if isRelative := !filepath.IsAbs(src) && src[0] != '~'; isRelative && strings.HasSuffix("/"+src, "/..") {
		return diag.WithHint(fmt.Errorf("src %s ends in .., so its files would land outside dest", src), hint)
	}
	// Ansible would list one directory, and read the files of the other.
	if cleaned, _ := os.Stat(path); !os.SameFile(info, cleaned) {
		return diag.WithHint(fmt.Errorf("src %s is ambiguous, since .. follows a symbolic link", src), hint)
	}
	return nil
}

func copyContent(d *draft, content any) (err error) {
	data := []byte(value.Str(content))
	switch content := content.(type) {
	case *value.Dict, *value.List, value.Tuple:
		if data, err = pythonJSON.Append(nil, content); err != nil {
			return err
		}
	case value.Bytes:
		data = []byte(content)
	}
	d.drop("content", "remote_src")
	p := &placement{draft: d}
	p.addFile(filepath.Base(d.text("dest")), d.text("dest"), sourceOf(data), nil)
	if d.text("mode") == "preserve" {
		d.args.Set("mode", "0600") // that of the temporary file in which Ansible keeps content
	}
	return p.run("content", d.text("dest"))
}

func (p *placement) addPath(path, relative string, info fs.FileInfo) error {
	content, err := p.builder.sources.load(path, p.flag("decrypt", true))
	if err == nil {
		p.addFile(relative, path, content, info)
	}
	return err
}

// addTree plans a directory's content. A link stays one if it is not to be followed, or leads nowhere or in a circle.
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
			p.dirs = append(p.dirs, relative)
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

func buildTemplate(d *draft) error {
	if d.lacksSrcOrDest() {
		return phrase.Errorf(phrase.NeedsBoth)
	}
	if d.text("state") != "" {
		return phrase.Errorf(phrase.TemplateState)
	}
	if !slices.Contains([]string{"", "\n", "\r", "\r\n", `\n`, `\r`, `\r\n`}, d.text("newline_sequence")) {
		return phrase.Errorf(phrase.BadNewline, `\n, \r or \r\n`)
	}
	path, info, err := d.locate("templates", d.text("src"))
	if err != nil {
		return err
	}
	text, err := d.Scope.RenderFile(path, scope.FileOptions{Name: d.text("src"), Dest: d.text("dest"), Syntax: d.args})
	if err != nil {
		return err
	}
	if d.argumentOr(nil, "content") != nil {
		return d.finish("failed", true, "msg", phrase.TwoSources)
	}
	p := &placement{draft: d}
	entry := p.addFile(filepath.Base(path), path, sourceOf([]byte(text)), info)
	if encoding := d.text("output_encoding"); encoding != "" && !strings.EqualFold(encoding, "utf-8") {
		entry.Set("encoding", encoding) // Python's names and codecs are on the host
	}
	d.drop("block_start_string", "block_end_string", "variable_start_string", "variable_end_string", "comment_start_string",
		"comment_end_string", "newline_sequence", "trim_blocks", "lstrip_blocks", "output_encoding")
	return p.run("file", path)
}
