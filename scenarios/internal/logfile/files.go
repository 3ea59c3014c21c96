// Package logfile turns the paths that a user names into lines of text: it walks folders,
// unpacks archives, decodes text and takes JSON and CSV documents apart. It never holds more
// than a line in memory.
package logfile

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// The limits of the input.
const (
	MaxUnpacked = 16 << 30
	MaxFiles    = 100_000
)

// File is one text.
type File struct {
	Name string
	// Named is false for a file that was found in a folder or an archive, and may be anything.
	Named bool
	Text  *bufio.Reader
}

// LimitError reports input past a limit. Unlike other faults of a file that was merely found in
// a folder, it ends the reading.
type LimitError string

func (e LimitError) Error() string { return string(e) }

// Walker visits files.
type Walker struct {
	Stdin io.Reader
	// Visit reads a file.
	Visit func(File) error
	// Warn gets the faults after which the rest is still worth reading.
	Warn func(string)

	files    int
	unpacked int64
}

// Walk visits the file at path, or each file below it in the order of their names.
func (w *Walker) Walk(ctx context.Context, path string) error {
	if path == Stdin {
		if w.Stdin == nil {
			return errors.New("there is no standard input to read")
		}
		return w.read(ctx, "standard input", true, interruptible(ctx, w.Stdin))
	}
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, cause(err))
	}
	if !info.IsDir() {
		return w.open(ctx, path, true)
	}
	// The separator makes the walk follow a link that the user named. Links that it finds are
	// followed only to files, as those in /var/log/containers are, so it cannot go in circles.
	return filepath.WalkDir(path+string(filepath.Separator), func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			w.Warn(fmt.Sprintf("%s was left out: %v", name, cause(err)))
			return nil
		}
		if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
			return ctx.Err()
		}
		return w.open(ctx, name, false)
	})
}

func (w *Walker) open(ctx context.Context, path string, named bool) error {
	f, err := os.Open(path)
	if err != nil {
		return w.fault(ctx, path, named, cause(err))
	}
	defer f.Close()
	defer context.AfterFunc(ctx, func() { f.Close() })() // it may be a pipe with nothing to read
	return w.read(ctx, path, named, f)
}

func (w *Walker) read(ctx context.Context, name string, named bool, raw io.Reader) error {
	packed := &counter{Reader: raw}
	return w.unpack(ctx, name, named, packed, &meter{ctx: ctx, walker: w, packed: packed}, 0)
}

func (w *Walker) unpack(ctx context.Context, name string, named bool, r io.Reader, m *meter, depth int) error {
	const maxDepth = 4
	if w.files++; w.files > MaxFiles {
		return LimitError(fmt.Sprintf("%s: there are more files than the limit of %d", name, MaxFiles))
	}
	if depth > maxDepth {
		return LimitError(fmt.Sprintf("%s: archives are nested deeper than the limit of %d", name, maxDepth))
	}
	in := bufio.NewReaderSize(r, 64<<10)
	head, err := in.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) && len(head) == 0 {
		return w.fault(ctx, name, named, cause(err))
	}
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		unpacked, err := gzip.NewReader(in)
		if err != nil {
			return w.fault(ctx, name, named, fmt.Errorf("the gzip file is damaged: %w", err))
		}
		return w.unpack(ctx, name, named, m.count(unpacked), m, depth+1)
	case len(head) == 512 && string(head[257:262]) == "ustar":
		for archive := tar.NewReader(in); ; {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
				return w.fault(ctx, name, false, err)
			}
			if header.Typeflag == tar.TypeReg {
				if err := w.unpack(ctx, name+"/"+header.Name, false, archive, m, depth+1); err != nil {
					return err
				}
			}
		}
	}
	if kind := otherFormat(head); kind != "" {
		return w.fault(ctx, name, named, errors.New(kind))
	}
	text := transform.NewReader(m.watch(in), unicode.BOMOverride(transform.Nop))
	return w.fault(ctx, name, named, w.Visit(File{name, named, bufio.NewReaderSize(text, 64<<10)}))
}

// otherFormat names the formats in which logs also travel, and what to do with them.
func otherFormat(head []byte) string {
	for _, f := range [...]struct{ magic, advice string }{
		{"PK\x03\x04", "it is a zip archive; unpack it and name the folder"},
		{"\x28\xb5\x2f\xfd", "it is packed with zstd; unpack it, or pipe it through zstdcat"},
		{"\xfd7zXZ\x00", "it is packed with xz; unpack it, or pipe it through xzcat"},
		{"BZh91AY", "it is packed with bzip2; unpack it, or pipe it through bzcat"},
		{"LPKSHHRH", "it is a binary journal; pipe it through journalctl --file"},
	} {
		if bytes.HasPrefix(head, []byte(f.magic)) {
			return f.advice
		}
	}
	return ""
}

// fault decides whether an error ends the reading.
func (w *Walker) fault(ctx context.Context, name string, named bool, err error) error {
	_, located := errors.AsType[LineError](err)
	_, limit := errors.AsType[LimitError](err)
	switch {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, io.ErrUnexpectedEOF) && !located:
		w.Warn(name + " is cut short; what it holds was read")
		return nil
	case !named && !limit:
		w.Warn(fmt.Sprintf("%s was left out: %v", name, err))
		return nil
	case located:
		return fmt.Errorf("%s:%w", name, err)
	}
	return fmt.Errorf("%s: %w", name, err)
}

// LineError is a fault at a line of a file.
type LineError struct {
	Line int
	Err  error
}

func (e LineError) Error() string { return fmt.Sprintf("%d: %v", e.Line, e.Err) }
func (e LineError) Unwrap() error { return e.Err }

// cause drops the system call and the path from an error.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
