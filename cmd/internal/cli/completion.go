package cli

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
)

func completion(shell string, model *kong.Application) (string, error) {
	switch shell {
	case "bash":
		return bashCompletion(model), nil
	case "zsh":
		return zshCompletion(model), nil
	case "fish":
		return fishCompletion(model), nil
	}
	return "", fmt.Errorf("--completion takes bash, zsh or fish, not %q", shell)
}

// valueWords returns the values that a flag takes, if they are a fixed few.
func valueWords(flag *kong.Flag) string {
	if flag.Name == "completion" {
		return "bash zsh fish"
	}
	return strings.Join(choices(flag), " ")
}

func bashCompletion(model *kong.Application) string {
	var cases strings.Builder
	var all []string
	for _, flag := range visibleFlags(model) {
		all = append(all, spellings(flag)...)
		if !takesValue(flag) {
			continue
		}
		action := fmt.Sprintf("-W '%s'", valueWords(flag))
		if flag.PlaceHolder == "DIR" {
			action = "-d"
		} else if takesPath(flag) {
			action = "-f"
		}
		fmt.Fprintf(&cases, "    %s) action=(%s) ;;\n", strings.Join(spellings(flag), "|"), action)
	}
	return fmt.Sprintf(`_%[2]s() {
  local word=${COMP_WORDS[COMP_CWORD]} action=(-f)
  case ${COMP_WORDS[COMP_CWORD-1]} in
%[3]s    *) if [[ $word == -* ]]; then action=(-W '%[4]s'); fi ;;
  esac
  local IFS=$' \t\n' candidate
  COMPREPLY=()
  while IFS= read -r candidate; do COMPREPLY+=("$candidate"); done < <(compgen "${action[@]}" -- "$word")
}
complete -o filenames -F _%[2]s %[1]s
`, model.Name, strings.ReplaceAll(model.Name, "-", "_"), cases.String(), strings.Join(all, " "))
}

func zshCompletion(model *kong.Application) string {
	escape := strings.NewReplacer("'", `'\''`, "[", `\[`, "]", `\]`, ":", `\:`)
	lines := []string{"#compdef " + model.Name + "\n_arguments -s"}
	for _, flag := range visibleFlags(model) {
		argument := ""
		switch {
		case !takesValue(flag):
		case flag.PlaceHolder == "DIR":
			argument = ":folder:_files -/"
		case takesPath(flag):
			argument = ":file:_files"
		default:
			argument = fmt.Sprintf(":value:(%s)", valueWords(flag))
		}
		for _, spelling := range spellings(flag) {
			lines = append(lines, fmt.Sprintf("'*%s[%s]%s'", spelling, escape.Replace(flag.Help), argument))
		}
	}
	if len(model.Positional) > 0 {
		lines = append(lines, "'*:file:_files'")
	}
	return strings.Join(lines, " \\\n  ") + "\n"
}

func fishCompletion(model *kong.Application) string {
	escape := strings.NewReplacer(`\`, `\\`, "'", `\'`)
	var script strings.Builder
	for _, flag := range visibleFlags(model) {
		script.WriteString("complete -c " + model.Name)
		for _, spelling := range spellings(flag) {
			if long, ok := strings.CutPrefix(spelling, "--"); ok {
				script.WriteString(" -l " + long)
			} else {
				script.WriteString(" -s " + spelling[1:])
			}
		}
		if takesPath(flag) {
			script.WriteString(" -r -F")
		} else if takesValue(flag) {
			fmt.Fprintf(&script, " -x -a '%s'", valueWords(flag))
		}
		fmt.Fprintf(&script, " -d '%s'\n", escape.Replace(flag.Help))
	}
	return script.String()
}
