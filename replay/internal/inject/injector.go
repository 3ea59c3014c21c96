// Package inject stands between an etcd and its disk. It times each sync, holds syncs as a
// stalled disk would, and can answer them from a modelled volume.
//
// A seccomp filter makes the kernel stop etcd at each fsync and fdatasync and ask this process.
// That needs no privileges and works on any binary. The kernel does not say when a call that it
// was told to go on with has ended, so to time a sync this process makes it itself, on the same
// file, and gives etcd the result. Writes and page faults are neither timed nor held.
package inject

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/replay/internal/volume"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// Config says what becomes of a sync once no stall holds it. With the zero value etcd makes it.
type Config struct {
	// Needed means that a sync which cannot be seen to is an error, and not just left untimed.
	Needed bool
	// Record is given each sync that ends while the injector is armed.
	Record func(results.Sync)
	// Member is the number that its syncs are marked with.
	Member int
	// WAL and Backend, where set, answer those files' syncs, and the real disk is not asked.
	WAL, Backend *volume.Volume
}

// Injector answers the syncs of one etcd. Until it is armed it holds none, and a modelled one
// takes no time.
type Injector struct {
	cfg     Config
	kernel  *listener
	workers sync.WaitGroup
	shut    func()

	mu    sync.Mutex
	idle  int
	files files
	// pending has the sync that each of etcd's threads is in.
	pending  map[uint32]*pending
	start    time.Time
	schedule *schedule
	// armed ends when the injector is disarmed.
	armed   context.Context
	disarm  context.CancelFunc
	untimed error
	err     error
}

// Install puts the filter on the calling thread, and so on every process that this thread
// starts. The goroutine must be locked to its thread and end without unlocking it, since a
// filter cannot be taken off.
func Install(cfg Config) (*Injector, error) {
	kernel, err := listen(cfg.Backend != nil)
	if err != nil {
		return nil, cannot(err)
	}
	in := &Injector{cfg: cfg, kernel: kernel, files: files{}, pending: map[uint32]*pending{}, schedule: newSchedule(nil, 0), idle: 1}
	in.armed, in.disarm = context.WithCancel(context.Background())
	in.disarm()
	in.shut = sync.OnceFunc(func() {
		in.Disarm()
		kernel.interrupt()
		in.workers.Wait()
		kernel.close()
		in.files.close()
	})
	in.workers.Go(in.work)
	return in, nil
}

func cannot(err error) error { return fmt.Errorf("cannot intercept etcd's syncs: %w", err) }

// Arm holds each sync that arrives in a stall to that stall's end, and then every sync for
// delay. The stalls' times count from start. A stall that names neither file holds both.
func (in *Injector) Arm(start time.Time, stalls []scenarios.Stall, delay time.Duration) {
	in.Disarm()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.start, in.schedule = start, newSchedule(stalls, delay)
	in.armed, in.disarm = context.WithCancel(context.Background())
}

// Add gives an armed injector one more stall.
func (in *Injector) Add(stall scenarios.Stall) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.schedule.add(stall)
}

// Disarm lets go of what is held, and lets later syncs pass. A sync that is under way is recorded
// as unfinished, since it may be the longest of all.
func (in *Injector) Disarm() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, p := range in.pending {
		in.noteRelease(p)
		in.record(p, time.Now(), true)
	}
	in.disarm()
}

// Held lists the stalls that caught a sync, each from its first catch to its release.
func (in *Injector) Held() []scenarios.Stall {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.schedule.held()
}

// Waiting returns the syncs that are under way, as Disarm would record them, and brings Held up to now.
func (in *Injector) Waiting() (syncs []results.Sync) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, p := range in.pending {
		// It is a copy that ends here. The sync itself goes on.
		ending := *p
		if p.commit != nil {
			ending.commit = new(*p.commit)
		}
		in.noteRelease(&ending)
		in.measure(&ending, time.Now(), true, func(s results.Sync) { syncs = append(syncs, s) })
	}
	return syncs
}

// Untimed says why some syncs could not be timed, if that is so.
func (in *Injector) Untimed() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.untimed
}

// Err says why the injector gave up, if it did. From then on etcd's syncs fail, which ends
// etcd: a run never goes on without its fault.
func (in *Injector) Err() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.err
}

// Close is for when etcd has exited.
func (in *Injector) Close() { in.shut() }

func (in *Injector) fail(err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if err != nil && in.err == nil {
		in.err = cannot(err)
		go in.shut() // It waits for the workers, and this is one of them.
	}
}

// noteRelease tells the stalls that held p that it has been let go.
func (in *Injector) noteRelease(p *pending) {
	now := time.Since(in.start)
	for _, st := range p.by {
		// The delay, and time in a later stall, are not this stall's.
		st.released = max(st.released, min(now, st.to+max(0, time.Since(p.until))))
	}
	p.by = nil
}

func (in *Injector) record(p *pending, ended time.Time, unfinished bool) {
	in.measure(p, ended, unfinished, in.cfg.Record)
}

// measure gives out p as ending at the given time, and the commit that ends with it.
func (in *Injector) measure(p *pending, ended time.Time, unfinished bool, to func(results.Sync)) {
	if in.cfg.Record == nil || p.file == nil || p.armed.Err() != nil {
		return
	}
	give := func(kind results.SyncKind, began time.Time, took time.Duration) {
		to(results.Sync{T: units.Seconds(began.Sub(in.start)), Duration: units.Millis(took), Kind: kind, Member: in.cfg.Member, Unfinished: unfinished})
	}
	took := ended.Sub(p.began)
	if p.file.kind == scenarios.FileWAL {
		give(results.WALSync, p.began, took)
		return
	}
	give(results.BackendSync, p.began, took)
	if c := p.commit; c != nil {
		// What passes between two syncs can be a wait for a real disk, but never for a model.
		if c.took += took; p.volume == nil {
			c.took = ended.Sub(c.began)
		}
		if c.whole || unfinished {
			give(results.BackendCommit, c.began, c.took)
		}
	}
}
