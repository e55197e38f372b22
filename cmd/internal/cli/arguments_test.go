package cli

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestFlagsAreReadAsArgparseReadsThem(t *testing.T) {
	var flags struct {
		Become bool     `short:"b"`
		User   string   `short:"u"`
		Args   string   `short:"a" placeholder:"ARGS"`
		Path   []string `short:"M" prepends:""`
		ExtraVars
		Vault
		Output
		Logging
	}
	for line, want := range map[string]string{
		"-e=x=1 -ex=1 -e x=1":   "-e x=1 -e x=1 -e x=1",
		"-e==x --user==y -u =z": "-e =x --user =y -u =z",
		"-vbu=bob -bu bob":      "-v -b -u bob -b -u bob",
		"-u= site.yml":          "-u  site.yml",
		"-vv -b=x -x=1 -":       "-vv -b=x -x=1 -",
		"-a -u=bob -u -1":       "-a -u=bob -u -1",
		"--arg n -u=1 -u=2":     "--arg n -u=1 -u 2",
		"-M a -b -M=b":          "-M b -M a -b",
		"-- -u=bob":             "-- -u=bob",
		"-e --become":           "-e needs a value",
		"--user -vv":            "--user needs a value",
		"--bec --ext=x --us a":  "--become --extra-vars x --user a",
		"--ar x":                "--args x",
		"--raw --j":             "--raw --j",
		"-e --bec":              "-e needs a value",
		"--v=2":                 "--v could be any of --vault-id, --vault-pass-file, --verbose",
		"--vault-p f":           "--vault-pass-file f",
		"-bu":                   "-u needs a value",
	} {
		words, err := spellOut(strings.Fields(line), kong.Must(&flags).Model.Flags)
		got := strings.Join(words, " ")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s gave %q, want %q", line, got, want)
		}
	}
}
