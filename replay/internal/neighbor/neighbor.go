// Package neighbor is a competing writer that behaves like the unpacking of a container image:
// it writes many files as fast as the page cache takes them, and then syncs the file system.
// Given a rate, it behaves like a runtime whose writes are capped: nothing piles up in the cache.
//
// It never holds more than one unpack's bytes, and its files have no names, so nothing is left
// however the program ends.
package neighbor

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/replay/internal/host"
	"github.com/etcdreplay/etcd-replay/replay/internal/server"
	"github.com/etcdreplay/etcd-replay/replay/internal/volume"
	"github.com/etcdreplay/etcd-replay/results"
)

const (
	// The quiet times give etcd's syncs something to be compared with.
	firstBurst = 2 * time.Second
	leastRest  = 8 * time.Second
	// maxBursts bounds the wear on the disk in a run of hours.
	maxBursts = 100

	chunkSize     = 256 << 10
	pacedStep     = 4 * chunkSize
	leastFileSize = 8 << 20
	maxFiles      = 128
	// reserve stays free for etcd, so that the neighbour slows it and does not starve it.
	reserve = 256 << 20
)

// Neighbor is a writer at work.
type Neighbor struct {
	dir      string
	model    *volume.Volume
	start    time.Time
	walSyncs func() results.Buckets
	chunk    []byte

	cancel context.CancelFunc
	done   chan struct{}
	soFar  atomic.Pointer[results.Neighbor]
	// These are the writer's until done is closed.
	result      results.Neighbor
	lastReading results.Buckets
	err         error
}

// CheckSpace fails unless dir can take an unpack of size bytes and still has room for etcd.
func CheckSpace(dir string, size int64) error {
	if size <= 0 || size > 1<<50 {
		return fmt.Errorf("a neighbour cannot write %d bytes", size)
	}
	return host.NeedSpace(dir, size+reserve, "the neighbour, with room left for etcd,")
}

// Start unpacks size bytes into dir 2 s after start, and again after each rest, until it is
// stopped. rate is in bytes a second, and 0 for no limit. walSyncs reads etcd's histogram so far,
// and returns the zero value if it cannot. If there is a model, it stands in for dir's disk.
func Start(ctx context.Context, dir string, model *volume.Volume, size, rate int64, start time.Time, walSyncs func() results.Buckets) (*Neighbor, error) {
	if model == nil {
		if err := CheckSpace(dir, size); err != nil {
			return nil, err
		}
	}
	n := &Neighbor{
		dir: dir, model: model, start: start, walSyncs: walSyncs, chunk: make([]byte, chunkSize),
		done: make(chan struct{}), result: results.Neighbor{Size: size, Rate: rate, Bursts: []results.Burst{}},
	}
	n.soFar.Store(new(n.result))
	rand.Read(n.chunk)
	ctx, n.cancel = context.WithCancel(ctx)
	go func() {
		defer close(n.done)
		// A modelled writer uses no CPU, and on a busy machine it would only begin late.
		if model == nil {
			yieldCPU()
		}
		n.err = n.run(ctx)
	}()
	return n, nil
}

// SoFar says what the writer did up to the end of its last unpack.
func (n *Neighbor) SoFar() *results.Neighbor { return n.soFar.Load() }

// Stop ends the writer and says what it did. It waits for the writes that the disk already has.
func (n *Neighbor) Stop() (*results.Neighbor, error) {
	n.cancel()
	<-n.done
	if n.err != nil {
		return &n.result, fmt.Errorf("the neighbour stopped early: %w", n.err)
	}
	return &n.result, nil
}

func (n *Neighbor) run(ctx context.Context) error {
	n.lastReading = n.walSyncs()
	for next := time.After(time.Until(n.start.Add(firstBurst))); ; {
		select {
		case <-ctx.Done():
		case <-next:
		}
		n.account(&n.result.WALSyncQuiet)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // being stopped is no failure
		}
		began := time.Now()
		err := n.unpack(ctx)
		took := time.Since(began)
		n.result.Bursts = append(n.result.Bursts, results.Burst{T: units.Seconds(began.Sub(n.start)), Duration: units.Millis(took)})
		// A sync that the burst held ends just after it.
		time.Sleep(100 * time.Millisecond)
		n.account(&n.result.WALSyncBusy)
		n.soFar.Store(new(n.result))
		if err != nil {
			return err
		}
		if len(n.result.Bursts) < maxBursts {
			next = time.After(max(leastRest, took))
		}
	}
}

// account adds etcd's syncs since the last reading to total.
func (n *Neighbor) account(total *results.Buckets) {
	reading := n.walSyncs()
	if reading.Count == 0 {
		return
	}
	gained := server.BucketsSince(n.lastReading, reading)
	n.lastReading = reading
	gained.Count += total.Count
	gained.Sum += total.Sum
	for i := range min(len(total.AtMost), len(gained.AtMost)) {
		gained.AtMost[i] += total.AtMost[i]
	}
	*total = gained
}

func (n *Neighbor) unpack(ctx context.Context) error {
	if n.model != nil {
		return n.unpackModelled(ctx)
	}
	size := n.result.Size
	if err := host.NeedSpace(n.dir, size+reserve/4, "the neighbour, with room left for etcd,"); err != nil {
		return err
	}
	var files []*os.File
	defer func() {
		for _, file := range files {
			file.Close()
		}
	}()
	fileSize, began := max(leastFileSize, size/maxFiles), time.Now()
	for done := int64(0); done < size; done += chunkSize {
		if ctx.Err() != nil {
			return nil //nolint:nilerr // being stopped is no failure
		}
		if done >= int64(len(files))*fileSize {
			file, err := host.NamelessFile(n.dir)
			if err != nil {
				return err
			}
			files = append(files, file)
		}
		// No two blocks are alike, or a disk that removes duplicates would have nothing to write.
		for at := 0; at < chunkSize; at += 4096 {
			binary.LittleEndian.PutUint64(n.chunk[at:], uint64(n.result.Written))
		}
		written, err := files[len(files)-1].Write(n.chunk[:min(chunkSize, size-done)])
		n.result.Written += int64(written)
		if end := done + chunkSize; err == nil && n.result.Rate > 0 && end%pacedStep == 0 {
			err = writeBack(files[len(files)-1])
			select {
			case <-ctx.Done():
			case <-time.After(timeFor(end, n.result.Rate) - time.Since(began)):
			}
		}
		if err != nil {
			return host.Unusable(n.dir, err)
		}
	}
	// On a slow disk the sync can take minutes. Emptying the files leaves it nothing to write.
	defer context.AfterFunc(ctx, func() {
		for _, file := range slices.Backward(files) {
			_ = file.Truncate(0)
		}
	})()
	if err := syncAll(files); err != nil {
		return host.Unusable(n.dir, err)
	}
	return nil
}
