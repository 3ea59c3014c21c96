// Package journal keeps a file of lines that only grows. Writers take turns under a lock and
// never touch what is there, so a crash can spoil no more than the line being written.
package journal

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// Create makes sure that there is a file at path, and that it can be written.
func Create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	return file.Close()
}

// Append adds line to the file at path, and syncs it.
func Append(path string, line []byte) (err error) {
	file, err := lockedfile.OpenFile(path, os.O_RDWR|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var record []byte
	if info.Size() > 0 {
		var last [1]byte
		if _, err := file.ReadAt(last[:], info.Size()-1); err != nil {
			return err
		}
		// A line that a crash cut short must not swallow this one.
		if last[0] != '\n' {
			record = append(record, '\n')
		}
	}
	record = append(append(record, line...), '\n')
	if _, err := file.Write(record); err != nil {
		return err
	}
	return file.Sync()
}

// Read returns the file's content at a moment when nobody is writing.
func Read(path string) ([]byte, error) { return lockedfile.Read(path) }

// Copy writes the content of the file at path to another.
func Copy(to, path string) error {
	content, err := Read(path)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o666)
}
