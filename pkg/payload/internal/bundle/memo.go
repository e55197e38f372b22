package bundle

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"hash/crc32"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/pysource"
)

// memo remembers the work on each source text, since a play's bundles have most of their files
// in common. Its zero value is ready, and it is safe for concurrent use.
type memo struct {
	scans    once.Map[string, *pysource.File]
	deflated once.Map[string, []byte]
	writers  sync.Pool
}

func (m *memo) scan(source string) *pysource.File {
	return m.scans.Value(source, func() *pysource.File { return pysource.Scan(source) })
}

func (m *memo) deflate(source string) []byte {
	writer, ok := m.writers.Get().(*flate.Writer)
	if !ok {
		writer, _ = flate.NewWriter(nil, flate.DefaultCompression) // fails only for an invalid level
	}
	defer m.writers.Put(writer)
	var data bytes.Buffer
	writer.Reset(&data)
	_, _ = writer.Write([]byte(source)) // a buffer takes everything
	_ = writer.Close()
	return data.Bytes()
}

// addTo puts a file into a zip, in a form that depends only on its path and source.
func (m *memo) addTo(archive *zip.Writer, path, source string) error {
	const (
		january1980 = 1<<5 | 1 // the first date that the format has
		version     = 20       // the first that has deflate
		nameIsUTF8  = 1 << 11
	)
	data := m.deflated.Value(source, func() []byte { return m.deflate(source) })
	file, err := archive.CreateRaw(&zip.FileHeader{
		Name: path, Flags: nameIsUTF8, CreatorVersion: version, ReaderVersion: version, ModifiedDate: january1980,
		Method: zip.Deflate, CRC32: crc32.ChecksumIEEE([]byte(source)),
		CompressedSize64: uint64(len(data)), UncompressedSize64: uint64(len(source)),
	})
	if err == nil {
		_, err = file.Write(data)
	}
	return err
}
