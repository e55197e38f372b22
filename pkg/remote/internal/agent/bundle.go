package agent

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
)

type digest = [sha256.Size]byte

// Bundle is a payload's zip, taken apart so that a file which is in several zips is sent, and
// compiled, only once.
type Bundle struct {
	digest   digest
	manifest []byte
	sources  []source
}

type source struct {
	digest   digest // of path and content, as compiled code depends on both
	deflated []byte
}

// NewBundle reads a zip. Agents import the preload modules from it before they fork.
func NewBundle(archive []byte, preload []string) (*Bundle, error) {
	reader, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, fmt.Errorf("reading the payload: %w", err)
	}
	b := &Bundle{manifest: []byte(strings.Join(preload, " "))}
	for _, file := range reader.File {
		deflated, err := deflatedContent(file)
		if err != nil {
			return nil, fmt.Errorf("reading %s in the payload: %w", file.Name, err)
		}
		s := source{sha256.Sum256(append([]byte(file.Name+"\x00"), deflated...)), deflated}
		b.sources = append(b.sources, s)
		b.manifest = fmt.Appendf(b.manifest, "\x00%x%s", s.digest, file.Name)
	}
	b.digest = sha256.Sum256(b.manifest)
	return b, nil
}

func deflatedContent(file *zip.File) ([]byte, error) {
	raw, err := file.OpenRaw()
	switch {
	case err != nil:
		return nil, err
	case file.Method == zip.Deflate:
		return io.ReadAll(raw)
	case file.Method != zip.Store:
		return nil, zip.ErrAlgorithm
	}
	var deflated bytes.Buffer
	writer, _ := flate.NewWriter(&deflated, flate.BestSpeed) // fails only for an invalid level
	if _, err := io.Copy(writer, raw); err != nil {
		return nil, err
	}
	err = writer.Close()
	return deflated.Bytes(), err
}

// appendMissing appends the frames for what an agent lacks of the bundle, and notes them as sent.
func (b *Bundle) appendMissing(dst []byte, sent map[digest]bool) []byte {
	if sent[b.digest] {
		return dst
	}
	for _, s := range b.sources {
		if !sent[s.digest] {
			sent[s.digest] = true
			dst = appendFrame(dst, kindSource, 0, s.digest[:], s.deflated)
		}
	}
	sent[b.digest] = true
	return appendFrame(dst, kindBundle, 0, b.digest[:], b.manifest)
}
