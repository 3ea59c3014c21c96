package results

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/etcdreplay/etcd-replay/scenarios"
)

// maxSampleLine has room for a key of etcd's largest request, escaped.
const maxSampleLine = 16 << 20

// Open reads the run that is stored in dir. One that was killed opens as a partial run.
func Open(dir string) (*Run, error) {
	run := &Run{Dir: dir}
	if err := readVersioned(filepath.Join(dir, runFile), runFormat, &run.Format, run); err != nil {
		if _, noJournal := os.Stat(filepath.Join(dir, journalFile)); errors.Is(err, fs.ErrNotExist) && noJournal == nil {
			return openUnfinished(dir)
		}
		return nil, err
	}
	run.migrateSentences()
	run.Members = max(run.Members, 1) // It was not stored while there was only ever one.
	return run, nil
}

// readVersioned decodes a JSON file into value, of which format is the "format" field.
func readVersioned(path string, newest int, format *int, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	err = json.Unmarshal(text, value)
	return formatError(path, *format, newest, err)
}

// formatError explains a file that was decoded with the given error, or with none.
func formatError(path string, format, newest int, err error) error {
	switch {
	case format > newest:
		return fmt.Errorf("%s has format %d, and this replay reads up to %d: use a newer replay", path, format, newest)
	case err != nil:
		return fmt.Errorf("%s: %w", path, err)
	case format < 1:
		return fmt.Errorf("%s names no format, so replay did not write it", path)
	}
	return nil
}

// OpenAll reads every run in or below dir, in the order in which they started.
func OpenAll(dir string) ([]*Run, error) {
	var runs []*Run
	// The closing separator makes the walk follow dir if it is a link.
	err := filepath.WalkDir(filepath.Clean(dir)+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != runFile && entry.Name() != journalFile {
			return err
		}
		run, err := Open(filepath.Dir(path))
		if entry.Name() == journalFile && (errors.Is(err, fs.ErrNotExist) || err == nil && !run.Unfinished) {
			return nil // It was killed before its first line, or after run.json.
		}
		runs = append(runs, run)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("%s holds no run: there is no %s in or below it", dir, runFile)
	}
	slices.SortStableFunc(runs, func(a, b *Run) int { return a.Started.Compare(b.Started) })
	return runs, nil
}

// LoadScenario reads the scenario that was stored with the run.
func (r *Run) LoadScenario() (*scenarios.Scenario, error) {
	return scenarios.Load(filepath.Join(r.Dir, scenarioFile))
}

// Samples streams the run's samples in the order in which they ended. An error ends the sequence.
func (r *Run) Samples() iter.Seq2[Sample, error] {
	return func(yield func(Sample, error) bool) {
		path := filepath.Join(r.Dir, samplesFile)
		file, err := os.Open(path)
		if err != nil {
			yield(Sample{}, err)
			return
		}
		defer file.Close()
		lines := bufio.NewScanner(file)
		lines.Buffer(make([]byte, 256<<10), maxSampleLine)
		var count int64
		for (!r.Unfinished || count < r.Requests) && lines.Scan() {
			count++
			var s Sample
			if err := json.Unmarshal(lines.Bytes(), &s); err != nil {
				yield(Sample{}, fmt.Errorf("%s:%d: %w", path, count, err))
				return
			}
			if !yield(s, nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(Sample{}, fmt.Errorf("%s:%d: %w", path, count+1, err))
		} else if count != r.Requests {
			yield(Sample{}, fmt.Errorf("%s is damaged: it holds %d samples, and %s counts %d", path, count, runFile, r.Requests))
		}
	}
}
