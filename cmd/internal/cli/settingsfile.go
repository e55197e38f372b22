package cli

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"gopkg.in/yaml.v3"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/pasted"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/internal/system"
)

const (
	projectFile = "fleetpipe.yml"
	systemDir   = "/etc/fleetpipe"
	includeKey  = "include"
)

// settingNames lists, a line for each program, the flags that its settings may hold. It lets a
// program tell a misspelt key from one that is meant for another. A test keeps it current.
//
//go:embed setting-names.txt
var settingNames string

// settingsFile is what one file says to this program.
type settingsFile struct {
	path     string
	values   map[string]flagValue
	includes []flagValue
}

func (s *settings) readProjectFile() error {
	path, err := filepath.Abs(projectFile)
	if err != nil || !exists(path) {
		return err
	}
	if dir, err := os.Stat("."); err == nil && dir.Mode()&0o002 != 0 {
		s.warnings = append(s.warnings, path+" is ignored, because its directory is world-writable")
		return nil
	}
	return s.readWithIncludes(path)
}

func (s *settings) readConfigDir(named string) (err error) {
	if s.dir, err = filepath.Abs(cmp.Or(named, defaultConfigDir())); err != nil {
		return err
	}
	if info, err := os.Stat(s.dir); err != nil || !info.IsDir() {
		if named != "" {
			s.warnings = append(s.warnings, fmt.Sprintf("the config directory %s does not exist", s.dir))
		}
		return nil
	}
	main := &settingsFile{}
	if path := filepath.Join(s.dir, "config.yml"); exists(path) {
		if main, err = s.read(path); err != nil {
			return err
		}
	}
	dropIns, _ := system.Glob(s.dir, "config.d/*.yml")
	for _, path := range dropIns {
		if err := s.readWithIncludes(path); err != nil {
			return err
		}
	}
	return s.readIncludes(main)
}

func defaultConfigDir() string {
	if base, err := os.UserConfigDir(); err == nil && exists(filepath.Join(base, "fleetpipe")) {
		return filepath.Join(base, "fleetpipe")
	}
	return systemDir
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// readWithIncludes skips a file that was already read, which also ends a cycle of includes.
func (s *settings) readWithIncludes(path string) error {
	if slices.ContainsFunc(s.files, func(file *settingsFile) bool { return system.SameFile(file.path, path) }) {
		return nil
	}
	file, err := s.read(path)
	if err != nil {
		return err
	}
	return s.readIncludes(file)
}

func (s *settings) readIncludes(file *settingsFile) error {
	for _, include := range file.includes {
		for _, pattern := range include.words {
			if strings.HasPrefix(pattern, "~/") {
				pattern = kong.ExpandPath(pattern)
			}
			paths, err := system.Glob(filepath.Dir(file.path), pattern)
			if err != nil {
				return fmt.Errorf("%s: include %q: %w", include.where, pattern, err)
			}
			if len(paths) == 0 {
				s.warnings = append(s.warnings, fmt.Sprintf("%s: include %q matches no file", include.where, pattern))
			}
			for _, path := range paths {
				if err := s.readWithIncludes(path); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *settings) read(path string) (*settingsFile, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file := &settingsFile{path: path}
	root, err := parseYAML(data, path)
	if err == nil {
		file.values, err = s.readSection(file, root, "")
	}
	if err != nil {
		return nil, cmp.Or(pasted.Fault(data, path), err)
	}
	s.files = append(s.files, file)
	return file, nil
}

func parseYAML(data []byte, path string) (*yaml.Node, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return &yaml.Node{Tag: "!!null"}, nil
	}
	if err == nil {
		err = decoder.Decode(&second)
	}
	switch {
	case errors.Is(err, io.EOF):
		return document.Content[0], nil
	case err == nil:
		return nil, diag.Place{File: path, Line: second.Line}.Errorf("a settings file holds one YAML document")
	}
	parts := regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?(.*)`).FindStringSubmatch(err.Error())
	return nil, fmt.Errorf("%s: %s", strings.TrimSuffix(path+":"+parts[1], ":"), parts[2])
}

// readSection checks a mapping, and returns the values in it that are for this program.
// The top of a file is the section "".
func (s *settings) readSection(file *settingsFile, node *yaml.Node, section string) (map[string]flagValue, error) {
	if node.Kind != yaml.MappingNode && node.Tag != "!!null" {
		return nil, diag.Place{File: file.path, Line: node.Line}.Errorf("want a mapping of flag names to values")
	}
	values, specific, seen := map[string]flagValue{}, map[string]flagValue{}, map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, content, place := pair[0].Value, cmp.Or(pair[1].Alias, pair[1]), diag.Place{File: file.path, Line: pair[0].Line}
		if seen[key] {
			return nil, place.Errorf("%q is set twice", key)
		}
		seen[key] = true
		if section == "" && flagsOf(key) != nil {
			inner, err := s.readSection(file, content, key)
			if err != nil {
				return nil, err
			}
			if key == s.parsed.Model.Name {
				specific = inner
			}
			continue
		}
		found, err := s.readKey(key, content, section, place)
		switch {
		case err != nil:
			return nil, err
		case key == includeKey:
			file.includes = append(file.includes, found)
		case content.Tag != "!!null":
			values[key] = found
		}
	}
	maps.Copy(values, specific)
	return values, nil
}

func (s *settings) readKey(key string, content *yaml.Node, section string, place diag.Place) (flagValue, error) {
	found := flagValue{where: place.String(), isList: content.Kind == yaml.SequenceNode, isShared: section == ""}
	if known := keysOf(section); !slices.Contains(known, key) {
		err := place.Errorf("unknown setting %q%s", key, strings.TrimSuffix(" for "+section, " for "))
		return found, diag.WithHint(err, spell.Suggest(key, known))
	}
	if key == "project-dir" {
		err := place.Errorf("project-dir can't be set in a file, because it decides which files are read")
		return found, diag.WithHint(err, "use --project-dir or FLEETPIPE_PROJECT_DIR")
	}
	items := []*yaml.Node{content}
	if found.isList || content.Tag == "!!null" {
		items = content.Content
	}
	for _, item := range items {
		item = cmp.Or(item.Alias, item)
		if item.Kind != yaml.ScalarNode {
			return found, place.Errorf("%s takes what would be typed after --%[1]s, or a list of that", key)
		}
		found.words = append(found.words, item.Value)
	}
	// A wrong type is an error even where a higher layer hides it.
	for _, flag := range s.parsed.Flags() {
		if flag.Name == key && (section == "" || section == s.parsed.Model.Name) && !found.isForOthers(flag) {
			_, err := found.decode(flag)
			return found, err
		}
	}
	return found, nil
}

// flagsOf returns nil for a name that is not a program's.
func flagsOf(program string) []string {
	for line := range strings.Lines(settingNames) {
		if flags, ok := strings.CutPrefix(line, program+": "); ok {
			return strings.Fields(flags)
		}
	}
	return nil
}

func keysOf(section string) []string {
	if section != "" {
		return flagsOf(section)
	}
	return append(strings.Fields(strings.ReplaceAll(settingNames, ":", "")), includeKey)
}
