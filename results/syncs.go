package results

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

const syncsFile = "syncs.jsonl"

// SyncKind is what a Sync made durable. It is also the tag of its histograms in latency.hlog.
type SyncKind string

// The kinds. A backend commit is two of the backend's syncs, for its pages and then for its root,
// and a third when the file grows. It counts from the start of the first to the end of the last,
// so it leaves out the work that etcd does before it syncs.
const (
	WALSync       SyncKind = "wal-sync"
	BackendSync   SyncKind = "backend-sync"
	BackendCommit SyncKind = "backend-commit"
)

// Sync is one of etcd's waits for its disk, with whatever was injected: a line of syncs.jsonl.
type Sync struct {
	// T is its start on the run's clock.
	T        units.Seconds `json:"t"`
	Duration units.Millis  `json:"duration_ms"`
	Kind     SyncKind      `json:"kind"`
	// Member counts from 1, and is 0 for a lone one.
	Member int `json:"member,omitempty"`
	// Unfinished means that the run ended first, so the sync took at least Duration.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Syncs streams the run's syncs in the order in which they ended. There are none unless they were
// timed, which SyncTimes shows. An error ends the sequence.
func (r *Run) Syncs() iter.Seq2[Sync, error] {
	return func(yield func(Sync, error) bool) {
		if len(r.SyncTimes) == 0 {
			return
		}
		if r.Unfinished {
			r.unfinishedSyncs(yield)
			return
		}
		path := filepath.Join(r.Dir, syncsFile)
		file, err := os.Open(path)
		if err != nil {
			yield(Sync{}, err)
			return
		}
		defer file.Close()
		counts := map[SyncKind]int64{}
		for lines := json.NewDecoder(file); ; {
			var s Sync
			if err := lines.Decode(&s); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				yield(Sync{}, fmt.Errorf("%s: %w", path, err))
				return
			}
			if counts[s.Kind]++; !yield(s, nil) {
				return
			}
		}
		for kind, want := range r.SyncTimes {
			if counts[kind] != want.Count {
				yield(Sync{}, fmt.Errorf("%s is damaged: it does not hold the %d of %s that %s counts", path, want.Count, kind, runFile))
				return
			}
		}
	}
}

// RecordSync notes s. It is safe to call from many goroutines, until Close.
func (r *Recorder) RecordSync(s Sync) {
	r.mu.Lock()
	r.queuedSyncs = append(r.queuedSyncs, s)
	r.mu.Unlock()
}

// syncLog is a Recorder's side of syncs.jsonl, which it makes on the first sync.
type syncLog struct {
	file   *os.File
	buffer *bufio.Writer
	lines  *json.Encoder
	times  map[SyncKind]*tally
	err    error
}

func (l *syncLog) write(dir string, s Sync, intervals *intervalSpool) {
	if l.times == nil {
		l.times = map[SyncKind]*tally{}
		l.file, l.err = os.Create(filepath.Join(dir, syncsFile))
		l.buffer = bufio.NewWriterSize(l.file, 64<<10)
		l.lines = json.NewEncoder(l.buffer)
	}
	_ = l.lines.Encode(s) // An error stays, and Flush returns it.
	if l.times[s.Kind] == nil {
		l.times[s.Kind] = newTally()
	}
	l.times[s.Kind].add(s.Duration.Duration())
	intervals.add(scenarios.Class(s.Kind), s.T.Duration()+s.Duration.Duration(), s.Duration.Duration())
}

func (l *syncLog) flush() error {
	if l.times == nil || l.err != nil {
		return l.err
	}
	return l.buffer.Flush()
}

// close writes the histograms, and sums them up in run unless some syncs are known to be missing.
func (l *syncLog) close(dir string, run *Run) error {
	if l.times == nil || l.err != nil {
		return l.err
	}
	errs := []error{l.buffer.Flush(), l.file.Close()}
	times := map[SyncKind]Distribution{}
	for kind, t := range l.times {
		times[kind] = t.distribution()
		var text bytes.Buffer
		writePercentiles(&text, t.histogram)
		errs = append(errs, os.WriteFile(filepath.Join(dir, string(kind)+".hgrm"), text.Bytes(), 0o666))
	}
	if !run.Found(FindingUntimed) {
		run.SyncTimes = times
	}
	return errors.Join(errs...)
}
