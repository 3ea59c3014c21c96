package inject

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios"
)

// Injector answers the syncs of one etcd. Until it is armed they pass at once.
type Injector struct {
	kernel *listener
	loops  sync.WaitGroup

	mu       sync.Mutex
	start    time.Time
	schedule *schedule
	armed    bool
	waiting  []waiter
	sawSync  bool
	closed   bool
	err      error
}

// A call is one sync that the kernel has stopped.
type call struct {
	id         uint64
	thread, fd uint32
}

type waiter struct {
	call
	until time.Duration
	by    []*stall
}

// Install puts the filter on the calling thread, and so on every process that this thread
// starts. The goroutine must be locked to its thread and end without unlocking it, since a
// filter cannot be taken off.
func Install() (*Injector, error) {
	kernel, err := listen()
	if err != nil {
		return nil, fmt.Errorf("cannot hold etcd's syncs: %w", err)
	}
	in := &Injector{kernel: kernel, schedule: newSchedule(nil, 0)}
	in.loops.Go(func() { in.serve(func() error { return kernel.receive(in.arrive) }) })
	in.loops.Go(func() { in.serve(func() error { return kernel.onAlarm(in.releaseDue) }) })
	return in, nil
}

// Arm holds each sync that arrives in a stall to that stall's end, and then every sync for
// delay. The stalls' times count from start. A stall that names neither file holds both.
func (in *Injector) Arm(start time.Time, stalls []scenarios.Stall, delay time.Duration) {
	in.Disarm()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.start, in.schedule, in.armed = start, newSchedule(stalls, delay), true
}

// Disarm lets go of what is held, and lets later syncs pass.
func (in *Injector) Disarm() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.armed = false
	in.release()
}

// Held lists the stalls that caught a sync, each from its first catch to its release.
func (in *Injector) Held() []scenarios.Stall {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.schedule.held()
}

// Err says why the injector gave up, if it did. From then on etcd's syncs fail, which ends
// etcd: a run never goes on without its fault.
func (in *Injector) Err() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.err
}

// Close is for when etcd has exited.
func (in *Injector) Close() {
	in.Disarm()
	in.mu.Lock()
	in.closed = true
	in.mu.Unlock()
	in.kernel.close()
	in.loops.Wait()
}

func (in *Injector) serve(loop func() error) {
	err := loop()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.fail(err)
}

func (in *Injector) fail(err error) {
	if err == nil || in.closed {
		return
	}
	in.closed, in.err = true, fmt.Errorf("cannot hold etcd's syncs: %w", err)
	// Closing waits for the loops' calls, and this may be one of them.
	go in.kernel.close()
}

func (in *Injector) arrive(c call) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.sawSync {
		// Find out while etcd starts, not in the first stall, whether its files can be told apart.
		in.sawSync = true
		in.file(c)
	}
	if !in.armed {
		in.fail(in.kernel.resume(c))
		return
	}
	// Before Linux 5.19 a signal restarts a held call under a new ID. It keeps its place.
	if i := slices.IndexFunc(in.waiting, func(w waiter) bool { return w.thread == c.thread }); i >= 0 {
		in.waiting[i].call = c
		return
	}
	until, by := in.schedule.admit(time.Since(in.start), func() scenarios.File { return in.file(c) })
	in.waiting = append(in.waiting, waiter{c, until, by})
	in.release()
}

func (in *Injector) file(c call) scenarios.File {
	path, err := in.kernel.path(c)
	in.fail(err)
	return fileOf(path)
}

func (in *Injector) releaseDue() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.release()
}

// release resumes the syncs whose time has come, and sets the alarm for the next.
func (in *Injector) release() {
	now := time.Since(in.start)
	in.waiting = slices.DeleteFunc(in.waiting, func(w waiter) bool {
		if in.armed && w.until > now {
			return false
		}
		in.fail(in.kernel.resume(w.call))
		for _, st := range w.by {
			// The delay, and time in a later stall, are not this stall's.
			st.released = max(st.released, min(now, st.to+max(0, now-w.until)))
		}
		return true
	})
	if len(in.waiting) > 0 {
		next := in.waiting[0].until
		for _, w := range in.waiting {
			next = min(next, w.until)
		}
		in.fail(in.kernel.setAlarm(next - time.Since(in.start)))
	}
}
