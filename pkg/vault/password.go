package vault

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
)

var errEmptyPassword = errors.New("the password is empty")

// spellings are the ways to read one password, which are tried in order.
type spellings [][]byte

// fileSource returns the way to get a password from a file, or from a script if it is executable.
func (k *Keyring) fileSource(name, label string) (func() (spellings, error), error) {
	path := (*ansiblecfg.Config)(nil).Path(ansiblecfg.Setting{Default: name})
	describe := func(err error) error { return fmt.Errorf("vault password file %w", textfile.Failed(name, err)) }
	info, err := os.Stat(path)
	if err != nil {
		return nil, describe(err)
	}
	if info.Mode().IsRegular() && info.Size() == 0 {
		return nil, describe(errEmptyPassword)
	}
	// A password file may itself be encrypted, with one of the passwords before it.
	earlier := &Keyring{identities: slices.Clone(k.identities), defaultLabel: k.defaultLabel}
	return func() (password spellings, err error) {
		if info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			password, err = nonEmpty(runScript(path, label))
		} else {
			password, err = readPassword(path, earlier)
		}
		if err != nil {
			return nil, describe(err)
		}
		return password, nil
	}, nil
}

// readPassword gives the file's bytes first, as Ansible does. If they start with a byte order mark, the text that
// the editor showed comes next.
func readPassword(path string, earlier *Keyring) (spellings, error) {
	const space = " \t\r\n\v\f"
	raw, err := textfile.Read(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	text, notText := textfile.Decode(raw)
	if notText != nil { // a password may be any bytes
		text = raw
	}
	raw, text = bytes.Trim(raw, space), bytes.Trim(text, space)
	switch {
	case IsEncrypted(text):
		password, err := earlier.Decrypt(text)
		return nonEmpty(bytes.Trim(password, "\r\n"), err)
	case bytes.Equal(raw, text) || len(text) == 0:
		return nonEmpty(text, nil)
	}
	return spellings{raw, text}, nil
}

func runScript(path, label string) ([]byte, error) {
	script := exec.Command(path)
	if strings.HasSuffix(strings.TrimSuffix(path, filepath.Ext(path)), "-client") {
		script.Args = append(script.Args, "--vault-id", label)
	}
	script.Stderr = os.Stderr
	// Our stdin carries records, so a script that asks a question gets the terminal.
	if terminal, err := os.Open("/dev/tty"); err == nil {
		defer terminal.Close()
		script.Stdin = terminal
	}
	output, err := script.Output()
	if errors.Is(err, syscall.ENOEXEC) {
		return nil, diag.WithHint(errors.New("it is executable, but is not a script"), "if it holds the password itself, run chmod -x on it")
	}
	return bytes.Trim(output, "\r\n"), err
}

func nonEmpty(password []byte, err error) (spellings, error) {
	if err == nil && len(password) == 0 {
		return nil, errEmptyPassword
	}
	return spellings{password}, err
}
