package hostload

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
)

const (
	snapshotLife = 24 * time.Hour
	// A cloud's listing can be tens of megabytes, most of it repeated.
	worthCompressing = 1 << 20
)

// snapshot holds what must not be read or run twice: streams, and the answers of scripts.
type snapshot map[string][]byte

func snapshotName(digest string) string {
	return "inventory snapshot " + digest
}

func (s snapshot) save(digest string) error {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	for key, content := range s {
		header := &zip.FileHeader{Name: "entry", Comment: key} // a key need not be a safe name for a file
		if len(content) > worthCompressing {
			header.Method = zip.Deflate
		}
		entry, err := archive.CreateHeader(header)
		if err == nil {
			_, err = entry.Write(content)
		}
		if err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return cache.Open("").PutNamed(snapshotName(digest), packed.Bytes(), snapshotLife)
}

func readSnapshot(digest string) (snapshot, error) {
	packed, err := cache.Open("").GetNamed(snapshotName(digest))
	if errors.Is(err, cache.ErrMissing) {
		err = diag.WithHint(errors.New("the snapshot of its script or standard input has expired, or is in another user's cache"), "run inv-parse again")
	}
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return nil, err
	}
	saved := snapshot{}
	for _, file := range archive.File {
		entry, err := file.Open()
		if err == nil {
			saved[file.Comment], err = textfile.ReadAll(entry)
		}
		if err != nil {
			return nil, err
		}
	}
	return saved, nil
}
