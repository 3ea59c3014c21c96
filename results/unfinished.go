package results

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// journalFile stands in for run.json until that is written. Each line holds the fields of a Run
// that have changed since the line before, and of its leases only those that have. It is only ever
// appended to: replacing a file makes ext4 write it out, perhaps to the disk under test.
const journalFile = "unfinished.jsonl"

// neverClosed is the Partial of a run that could not say why it ended.
const neverClosed = "replay was killed, ran out of space or is still running, and the requests that were waiting then are missing"

// journal is a Recorder's side of journalFile.
type journal struct {
	file   *os.File
	fields map[string]json.RawMessage
	rounds map[holderKey][2]int
}

type holderKey struct {
	key    scenarios.Key
	holder string
}

func (j *journal) note(dir string, run Run) (err error) {
	if j.file == nil {
		if j.file, err = os.Create(filepath.Join(dir, journalFile)); err != nil {
			return err
		}
		j.rounds = map[holderKey][2]int{}
	}
	leases := run.Leases
	run.Format, run.Leases = runFormat, nil
	for _, lease := range leases {
		if key, now := (holderKey{lease.Key, lease.Holder}), [2]int{lease.Rounds, len(lease.LedAgainAt)}; j.rounds[key] != now {
			j.rounds[key], run.Leases = now, append(run.Leases, lease)
		}
	}
	var fields map[string]json.RawMessage
	text, err := json.Marshal(&run)
	if err = errors.Join(err, json.Unmarshal(text, &fields)); err != nil {
		return err
	}
	changed := map[string]json.RawMessage{}
	for name := range j.fields {
		changed[name] = nil // null, for a field that is left out now
	}
	for name, value := range fields {
		if changed[name] = value; bytes.Equal(value, j.fields[name]) {
			delete(changed, name)
		}
	}
	j.fields = fields
	return json.NewEncoder(j.file).Encode(changed)
}

// close removes the journal of a run that was stored, and otherwise tries to add why it was not.
func (j *journal) close(notStored error) {
	if j.file == nil {
		return
	}
	defer j.file.Close()
	if notStored == nil {
		os.Remove(j.file.Name()) // Beside run.json it is never read.
		return
	}
	_ = json.NewEncoder(j.file).Encode(map[string]string{"partial": notStored.Error()})
}

// openUnfinished works a run out from its journal and its samples, and changes nothing in dir.
func openUnfinished(dir string) (*Run, error) {
	run, err := readJournal(dir)
	if err != nil {
		return nil, err
	}
	run.Members = max(run.Members, 1)
	samples, err := run.readTotals()
	if err != nil {
		return nil, err
	}
	samples.complete(run)
	return run, run.sumUpSyncs()
}

// sumUpSyncs sets the SyncTimes of an unfinished run.
func (r *Run) sumUpSyncs() error {
	tallies := map[SyncKind]*tally{}
	add := func(s Sync) {
		if tallies[s.Kind] == nil {
			tallies[s.Kind] = newTally()
		}
		tallies[s.Kind].add(s.Duration.Duration())
	}
	err := readWholeLines(filepath.Join(r.Dir, syncsFile), func(s *Sync) bool {
		r.WaitingSyncs = slices.DeleteFunc(r.WaitingSyncs, func(waiting Sync) bool {
			return waiting.T == s.T && waiting.Kind == s.Kind && waiting.Member == s.Member
		})
		add(*s)
		return true
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, s := range r.WaitingSyncs {
		add(s)
	}
	if len(tallies) > 0 && !r.Found(FindingUntimed) {
		r.SyncTimes = map[SyncKind]Distribution{}
		for kind, t := range tallies {
			r.SyncTimes[kind] = t.distribution()
		}
	}
	return nil
}

// unfinishedSyncs is Syncs for an unfinished run, whose file may have grown since it was opened.
func (r *Run) unfinishedSyncs(yield func(Sync, error) bool) {
	left, more := -int64(len(r.WaitingSyncs)), true
	for _, times := range r.SyncTimes {
		left += times.Count
	}
	if left > 0 {
		err := readWholeLines(filepath.Join(r.Dir, syncsFile), func(s *Sync) bool {
			left, more = left-1, yield(*s, nil)
			return more && left > 0
		})
		if more && err != nil {
			yield(Sync{}, err)
			return
		}
	}
	for _, s := range r.WaitingSyncs {
		more = more && yield(s, nil)
	}
}

func readJournal(dir string) (*Run, error) {
	path := filepath.Join(dir, journalFile)
	run := &Run{Dir: dir, Unfinished: true, Partial: neverClosed}
	var leases []Lease
	places := map[holderKey]int{}
	var damage error
	err := readWholeLines(path, func(line *json.RawMessage) bool {
		run.Leases = nil
		damage = json.Unmarshal(*line, run)
		for _, lease := range run.Leases {
			key := holderKey{lease.Key, lease.Holder}
			if _, known := places[key]; !known {
				places[key], leases = len(leases), append(leases, lease)
			}
			leases[places[key]] = lease
		}
		return damage == nil
	})
	if run.Leases = leases; err != nil {
		return nil, err
	}
	if damage == nil && run.Format == 0 {
		return nil, fmt.Errorf("%s: the run ended before anything of it was written: %w", path, fs.ErrNotExist)
	}
	return run, formatError(path, run.Format, runFormat, damage)
}

// readTotals sums up the samples of an unfinished run: all of them when it is opened, and after
// that as many as it had then.
func (r *Run) readTotals() (*totals, error) {
	t, opening := newTotals(), r.Latency == nil
	return t, readWholeLines(filepath.Join(r.Dir, samplesFile), func(s *Sample) bool {
		if opening {
			r.Elapsed = max(r.Elapsed, s.T+units.Seconds(s.Latency))
		} else if t.lateness.histogram.TotalCount() == r.Requests {
			return false
		}
		t.add(s, func(scenarios.Class, time.Duration) {})
		return true
	})
}

func (r *Run) unfinishedHistograms() (map[scenarios.Class]*hdrhistogram.Histogram, error) {
	t, err := r.readTotals()
	histograms := map[scenarios.Class]*hdrhistogram.Histogram{}
	for class, latency := range t.latency {
		histograms[class] = latency.histogram
	}
	return histograms, err
}

// readWholeLines visits the lines of a file up to the first that is not JSON, which is where its
// writer was stopped.
func readWholeLines[T any](path string, visit func(*T) bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxSampleLine)
	for lines.Scan() {
		var line T
		if json.Unmarshal(lines.Bytes(), &line) != nil || !visit(&line) {
			break
		}
	}
	return lines.Err()
}
