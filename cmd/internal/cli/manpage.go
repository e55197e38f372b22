package cli

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
)

const manPageEnd = `.SH SETTINGS
A flag that is not typed is looked for in FLEETPIPE_FLAG_NAME, then in ./fleetpipe.yml, the config directory,
Ansible's environment variables and ansible.cfg.
.B \-\-show\-config
tells which one gave each value.
.SH EXIT STATUS
.TP
0
Success.
.TP
1
Bad usage, input or configuration.
.TP
2
A host failed or was left unfinished, or a variable that was asked for is unresolved.
.TP
3
With \-\-fail\-on\-change: nothing failed, but something changed or would.
.TP
4
A host was unreachable.
.SH SEE ALSO
.BR inv\-parse (1),
.BR vars\-resolve (1),
.BR payload\-build (1),
.BR remote\-exec (1),
.BR play\-run (1)
`

func manPage(program Program, model *kong.Application) string {
	var page strings.Builder
	fmt.Fprintf(&page, ".TH %s 1 \"\" \"fleetpipe %s\" \"User Commands\"\n", strings.ToUpper(program.Name), programVersion())
	fmt.Fprintf(&page, ".SH NAME\n%s \\- %s\n", roff(program.Name), roff(program.Summary))
	fmt.Fprintf(&page, ".SH SYNOPSIS\n.B %s\n%s\n.SH OPTIONS\n", roff(program.Name), roff(strings.TrimSpace(model.Summary())))
	for _, argument := range model.Positional {
		fmt.Fprintf(&page, ".TP\n.I %s\n%s\n", roff(argument.Name), roff(argument.Help))
	}
	titles, byTitle := []string{""}, map[string]string{}
	for _, flag := range visibleFlags(model) {
		title := ""
		if flag.Group != nil {
			title = ".SS " + roff(flag.Group.Title) + "\n"
		}
		if title != "" && byTitle[title] == "" {
			titles = append(titles, title)
		}
		byTitle[title] += manEntry(flag)
	}
	for _, title := range titles {
		page.WriteString(title + byTitle[title])
	}
	fmt.Fprintf(&page, ".SH EXAMPLE\n.nf\n%s\n.fi\n", roff(strings.TrimSpace(program.Example)))
	return page.String() + manPageEnd
}

func manEntry(flag *kong.Flag) string {
	heading := `\fB` + roff(strings.Join(spellings(flag), ", ")) + `\fR`
	if takesValue(flag) {
		heading += ` \fI` + roff(flag.FormatPlaceHolder()) + `\fR`
	}
	return ".TP\n" + heading + "\n" + roff(flag.Help) + "\n"
}

// roff escapes text, so that it is shown as it is and can be pasted into a shell.
func roff(text string) string {
	escaped := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n.", "\n\\&.").Replace("\n" + text)
	return escaped[1:]
}
