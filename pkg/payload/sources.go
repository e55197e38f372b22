package payload

import (
	"bufio"
	"crypto/sha1" //nolint:gosec // modules speak of files by their SHA-1
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// source is content for a host.
type source struct {
	record.File
	checksum string // SHA-1
	vaulted  bool
}

func sourceOf(data []byte) source {
	checksum := sha1.Sum(data) //nolint:gosec // see the import
	return source{File: record.File{Digest: cache.Digest(data), Size: int64(len(data)), Data: data}, checksum: hex.EncodeToString(checksum[:])}
}

// sources reads each file of the controller once, however many hosts get it.
type sources struct {
	keys  *vault.Keyring
	known once.Map[sourceKey, source]
}

type sourceKey struct {
	path    string
	stamp   cache.Stamp
	decrypt bool
}

func (c *sources) load(path string, decrypt bool) (source, error) {
	stamp := cache.StampOf(path)
	if !stamp.Settled() {
		return c.read(path, decrypt)
	}
	return c.known.Get(sourceKey{path, stamp, decrypt}, func() (source, error) { return c.read(path, decrypt) })
}

// read leaves a plain file on the disk, and holds an opened vault in memory.
func (c *sources) read(path string, decrypt bool) (source, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return source{}, diag.Place{File: path}.Errorf("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return source{}, textfile.Failed(path, err)
	}
	defer file.Close()
	content := bufio.NewReaderSize(file, 64<<10)
	if head, _ := content.Peek(64); decrypt && vault.IsEncrypted(head) {
		data, err := textfile.ReadAll(content)
		if err == nil {
			data, err = c.keys.Decrypt(data)
		}
		opened := sourceOf(data)
		opened.vaulted = true
		return opened, diag.Place{File: path}.Wrap(err)
	}
	digest, checksum := sha256.New(), sha1.New() //nolint:gosec // see the import
	size, err := io.Copy(io.MultiWriter(digest, checksum), content)
	if err != nil {
		return source{}, textfile.Failed(path, err)
	}
	path, err = filepath.Abs(path)
	return source{
		File:     record.File{Digest: hex.EncodeToString(digest.Sum(nil)), Size: size, Path: path},
		checksum: hex.EncodeToString(checksum.Sum(nil)),
	}, err
}

// attach adds content to the job's files.
func (d *draft) attach(name string, content source) source {
	content.Name = name
	d.job.Files = append(d.job.Files, content.File)
	d.usedVault = d.usedVault || content.vaulted
	return content
}

func (d *draft) attachData(name string, data []byte) source {
	return d.attach(name, sourceOf(data))
}

func (d *draft) attachFile(name, path string, decrypt bool) (source, error) {
	content, err := d.builder.sources.load(path, decrypt)
	if err != nil {
		return source{}, err
	}
	return d.attach(name, content), nil
}

// attachNamed attaches the file that a task names, looking in the files directories of its role and playbook.
func (d *draft) attachNamed(written, name string) (source, error) {
	path, _, err := d.locate("files", written)
	if err != nil {
		return source{}, err
	}
	return d.attachFile(name, path, d.flag("decrypt", true))
}

func (d *draft) locate(subdir, written string) (string, fs.FileInfo, error) {
	path, err := d.Scope.FindFile(subdir, written)
	if hint := diag.Hint(err); hint != "" {
		if slices.Contains([]string{"assemble", "copy", "unarchive", "uri"}, d.module.Action) {
			hint += "; for a file on the host, set remote_src"
		}
		err = diag.WithHint(phrase.Errorf(phrase.NotFound, "'"+written+"'"), hint)
	}
	if err != nil {
		return "", nil, err
	}
	info, err := os.Stat(path)
	return filepath.Clean(path), info, err
}

// permissions returns a file's mode as a mode argument.
func permissions(info fs.FileInfo) string {
	return fmt.Sprintf("0%03o", info.Sys().(*syscall.Stat_t).Mode&0o7777)
}
