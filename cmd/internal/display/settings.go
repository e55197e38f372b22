package display

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// colour says what a line is, by the name of the setting that colours it.
type colour string

const (
	plain      colour = ""
	bold       colour = "bold"
	warning    colour = "COLOR_WARN"
	deprecated colour = "COLOR_DEPRECATE"
)

var (
	statusColours = map[record.Status]colour{
		record.OK: "COLOR_OK", record.Changed: "COLOR_CHANGED", record.Skipped: "COLOR_SKIP",
		record.Failed: "COLOR_ERROR", record.Unreachable: "COLOR_UNREACHABLE",
	}
	streamColours = map[string]colour{"stderr": warning}
	diffColours   = map[byte]colour{'+': "COLOR_DIFF_ADD", '-': "COLOR_DIFF_REMOVE", '@': "COLOR_DIFF_LINES"}
)

// palette holds a terminal's code for each colour. A nil one colours nothing.
type palette map[colour]string

// readPalette returns nil unless colours are forced, or else suit the stream and are not switched off.
func readPalette(config *ansiblecfg.Config, suitsStream bool) (palette, error) {
	isForced, err := config.Bool(setting.Of("ANSIBLE_FORCE_COLOR"))
	isOff, notBoolean := config.Bool(setting.Of("ANSIBLE_NOCOLOR")) // NO_COLOR may hold any text
	if !isForced && (!suitsStream || isOff || notBoolean != nil) {
		return nil, err
	}
	codes := palette{bold: "1"}
	for _, row := range setting.All() {
		if !strings.HasPrefix(row.Name, "COLOR_") || row.Class != setting.Honoured {
			continue
		}
		name, origin, _ := config.Lookup(row.Sources)
		if codes[colour(row.Name)] = colourCode(name); codes[colour(row.Name)] == "" {
			return nil, fmt.Errorf("%s: there is no colour named %q", origin, name)
		}
	}
	return codes, err
}

// colourCode knows Ansible's names for colours: words, and colorN, rgbRGB and grayN out of 256. It returns "" for others.
func colourCode(name string) string {
	aliases := map[string]string{"magenta": "purple", "bright gray": "white", "dark gray": "bright black", "white": "bright white"}
	hue, isBright := strings.CutPrefix(cmp.Or(aliases[name], strings.Replace(name, "magenta", "purple", 1)), "bright ")
	i := slices.Index([]string{"black", "red", "green", "yellow", "blue", "purple", "cyan", "white"}, hue)
	switch {
	case i >= 0 && isBright:
		return fmt.Sprintf("1;3%d", i)
	case i >= 0:
		return fmt.Sprintf("3%d", i)
	case name == "normal":
		return "0"
	case !regexp.MustCompile(`^((color|gray)\d{1,3}|rgb[0-5]{3})$`).MatchString(name):
		return ""
	}
	digits := strings.TrimLeft(name, "abcglory")
	index, _ := strconv.ParseInt(digits, 10, 0)
	switch name[0] {
	case 'r':
		index, _ = strconv.ParseInt(digits, 6, 0)
		index += 16
	case 'g':
		index += 232
	}
	return fmt.Sprintf("38;5;%d", index)
}

// newTextFormat returns a format with what Ansible's settings say of all text, on the screen or in a log.
func newTextFormat(config *ansiblecfg.Config, o Options) (*textFormat, error) {
	showsOK, okErr := config.Bool(setting.Of("callback.default.display_ok_hosts"))
	showsSkipped, skippedErr := config.Bool(setting.Of("callback.default.display_skipped_hosts"))
	showsDeprecations, err := config.Bool(setting.Of("DEPRECATION_WARNINGS"))
	f := &textFormat{isQuiet: len(o.Only) > 0, hidesDeprecations: !showsDeprecations, nameHosts: HostList, streamed: map[string]bool{}}
	if o.Collate {
		f.nameHosts = Fold
	}
	for status, isShown := range map[record.Status]bool{record.OK: showsOK, record.Skipped: showsSkipped} {
		if !isShown && !f.isQuiet { // if --only was typed, it wins
			f.hidden = append(f.hidden, status)
		}
	}
	return f, cmp.Or(okErr, skippedErr, err)
}
