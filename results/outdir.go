package results

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// claimFile marks a result folder as taken, so that two commands cannot share an empty one.
const claimFile = ".replay"

// NewOutDir makes a folder for results and returns its path. If path is empty, that is a new
// folder under parent, named for the time. A folder that holds anything is refused.
func NewOutDir(path, parent string) (string, error) {
	if path != "" {
		return path, claim(path)
	}
	stem := filepath.Join(parent, "replay-"+time.Now().Format("20060102-150405"))
	for n, path := 2, stem; ; n, path = n+1, fmt.Sprintf("%s-%d", stem, n) {
		if err := claim(path); !errors.Is(err, errTaken) {
			return path, err
		}
	}
}

var errTaken = errors.New("is not empty, and results are never overwritten: name a new folder")

func claim(path string) error {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return fmt.Errorf("cannot make a folder for the results: %w", err)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	if len(entries) > 0 {
		return fmt.Errorf("%s %w", path, errTaken)
	}
	marker, err := os.OpenFile(filepath.Join(path, claimFile), os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s %w", path, errTaken)
	} else if err != nil {
		return fmt.Errorf("cannot write results to %s: %w", path, errors.Unwrap(err))
	}
	return marker.Close()
}

// ReleaseOutDir gives up a folder from NewOutDir if nothing was stored in it, so that a command
// that could not run can be given again. It reports whether it did.
func ReleaseOutDir(path string) bool {
	entries, err := os.ReadDir(path)
	return err == nil && len(entries) == 1 && os.Remove(filepath.Join(path, claimFile)) == nil
}
