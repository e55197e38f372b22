package cli

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
)

// offersTag lists the values to complete for a flag that has no enum.
const offersTag = "offers"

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

// valueWords returns the values that a flag takes, if they are a fixed few, or else the usual ones.
func valueWords(flag *kong.Flag) string {
	if offered := flag.Tag.Get(offersTag); offered != "" {
		return strings.ReplaceAll(offered, ",", " ")
	}
	return strings.Join(choices(flag), " ")
}

// takesList reports whether the values that a flag offers may be joined by commas.
func takesList(flag *kong.Flag) bool {
	return flag.IsSlice() && flag.Tag.Sep == ',' && valueWords(flag) != ""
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
		if action = "action=(" + action + ")"; takesList(flag) {
			action += `; earlier=${word%"${word##*,}"}; word=${word##*,}`
		}
		fmt.Fprintf(&cases, "    %s) %s ;;\n", strings.Join(spellings(flag), "|"), action)
	}
	return fmt.Sprintf(`_%[2]s() {
  local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD-1]} action=(-f) earlier=
  if [[ $word == = ]]; then word=; elif [[ $flag == = ]]; then flag=${COMP_WORDS[COMP_CWORD-2]}; fi
  case $flag in
%[3]s    *) if [[ $word == -* ]]; then action=(-W '%[4]s'); fi ;;
  esac
  local IFS=$' \t\n' candidate
  COMPREPLY=()
  while IFS= read -r candidate; do COMPREPLY+=("$earlier$candidate"); done < <(compgen "${action[@]}" -- "$word")
}
complete -o filenames -F _%[2]s %[1]s
`, model.Name, strings.ReplaceAll(model.Name, "-", "_"), cases.String(), strings.Join(all, " "))
}

func zshCompletion(model *kong.Application) string {
	escape := strings.NewReplacer("'", `'\''`, "[", `\[`, "]", `\]`, ":", `\:`)
	lines := []string{"  _arguments -s"}
	for _, flag := range visibleFlags(model) {
		argument := ""
		switch {
		case !takesValue(flag):
		case flag.PlaceHolder == "DIR":
			argument = ":directory:_files -/"
		case takesPath(flag):
			argument = ":file:_files"
		case takesList(flag):
			argument = ":values:_sequence compadd - " + valueWords(flag)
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
	// The file works both in $fpath, where it is run to complete, and when it is sourced.
	return fmt.Sprintf(`#compdef %[1]s
_%[1]s() {
%[2]s
}
if [[ $funcstack[1] == _%[1]s ]]; then _%[1]s "$@"; else compdef _%[1]s %[1]s; fi
`, model.Name, strings.Join(lines, " \\\n    "))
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
