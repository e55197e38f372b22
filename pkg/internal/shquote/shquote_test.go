package shquote

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
)

func TestEveryShellReadsTheSameWords(t *testing.T) {
	alphabet, random := []rune("a1_-=/.~ \t'\"\\!$`*?[]{}()<>|&;#%^é"), rand.New(rand.NewPCG(1, 1))
	line, want := `/usr/bin/env printf '%s\n'`, ""
	for range 300 {
		word := make([]rune, random.IntN(6))
		for i := range word {
			word[i] = alphabet[random.IntN(len(alphabet))]
		}
		line, want = line+" "+Quote(string(word)), want+string(word)+"\n"
	}
	for _, shell := range []string{"sh", "bash", "tcsh", "fish"} {
		t.Run(shell, func(t *testing.T) {
			for _, command := range []string{line, Script(line), Script(Script(line))} {
				cmd := exec.Command(testenv.Need(t, shell), "-c", command)
				cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin", "LANG=C.UTF-8"}
				if got, err := cmd.Output(); err != nil || string(got) != want {
					t.Errorf("%v: got %q, want %q", err, got, want)
				}
			}
		})
	}
}

func TestIsName(t *testing.T) {
	for _, name := range strings.Split("|1a|a-b|a b|é|a=", "|") {
		if IsName(name) {
			t.Errorf("%q passes as a name", name)
		}
	}
	if !IsName("_a1") {
		t.Error("_a1 is a name")
	}
}
