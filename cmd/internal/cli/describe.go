package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/fleetpipe/fleetpipe/internal/each"
)

// describe answers the flags that ask about the program itself. They need no settings,
// so they work even when a settings file is broken.
func describe(out io.Writer, program Program, parsed *kong.Context) (done bool, err error) {
	for _, step := range parsed.Path {
		if step.Flag == nil {
			continue
		}
		var text string
		switch step.Flag.Name {
		case "help":
			text, err = help(program, parsed)
		case "version":
			text = fmt.Sprintf("%s (fleetpipe) %s\n", program.Name, programVersion())
		case "completion":
			text, err = completion(fmt.Sprint(parsed.FlagValue(step.Flag)), parsed.Model)
		case "man-page":
			text = manPage(program, parsed.Model)
		default:
			continue
		}
		if err == nil {
			_, err = io.WriteString(out, text)
		}
		return true, err
	}
	return false, nil
}

func help(program Program, parsed *kong.Context) (string, error) {
	var text strings.Builder
	parsed.Stdout = &text
	err := kong.DefaultHelpPrinter(kong.HelpOptions{ValueFormatter: kong.DefaultHelpValueFormatter, WrapUpperBound: 120}, parsed)
	text.WriteString("\nExample:\n")
	for line := range strings.Lines(strings.TrimSpace(program.Example) + "\n") {
		text.WriteString("  " + line)
	}
	return text.String(), err
}

// spellings returns the ways to type a flag, short one first.
func spellings(flag *kong.Flag) []string {
	var all []string
	if flag.Short != 0 {
		all = append(all, "-"+string(flag.Short))
	}
	all = append(all, "--"+flag.Name)
	if flag.Tag.Negatable != "" {
		all = append(all, "--no-"+flag.Name)
	}
	return all
}

func takesValue(flag *kong.Flag) bool {
	return !flag.IsBool() && !flag.IsCounter()
}

func visibleFlags(model *kong.Application) []*kong.Flag {
	return each.Where(model.Flags, func(flag *kong.Flag) bool { return !flag.Hidden })
}
