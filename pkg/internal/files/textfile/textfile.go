// Package textfile reads the files that people write, whichever editor saved them.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fleetpipe/fleetpipe/internal/diag"
)

// MaxSize bounds one file or stream, so that /dev/zero or a runaway script gets a refusal.
const MaxSize = 256 << 20

// Read returns a file's bytes. An error names the file once, and wraps its cause.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, Failed(path, err)
	}
	defer file.Close()
	raw, err := ReadAll(file)
	return raw, Failed(path, err)
}

// ReadText is [Read] and then [Decode].
func ReadText(path string) (string, error) {
	raw, err := Read(path)
	if err != nil {
		return "", err
	}
	text, err := Decode(raw)
	return string(text), Failed(path, err)
}

// ReadAll reads a stream of up to MaxSize bytes.
func ReadAll(stream io.Reader) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(stream, MaxSize+1))
	if len(raw) > MaxSize {
		return nil, fmt.Errorf("larger than the limit of %d MiB", MaxSize>>20)
	}
	return raw, err
}

// Failed rewrites an error of the file system as "path: cause", without the name of the system call.
func Failed(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return diag.Place{File: path}.Wrap(err)
}

// Decode returns text as UTF-8 with no byte order mark. Only a mark makes it UTF-16.
func Decode(raw []byte) ([]byte, error) {
	if len(raw) == 0 || raw[0] < 0xef {
		return raw, nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return text, err
}

// Check returns an error at place if text is not UTF-8 or holds a NUL.
func Check(text string, place diag.Place) error {
	if !utf8.ValidString(text) || strings.IndexByte(text, 0) >= 0 {
		return diag.WithHint(place.Errorf("this line is not UTF-8 text"), "save the file as UTF-8")
	}
	return nil
}
