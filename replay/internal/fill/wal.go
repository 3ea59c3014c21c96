package fill

import (
	"cmp"
	"context"
	"os"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
)

const (
	largestEntry = 1 << 20
	// snapshotOften and snapshotNever are values of snapshot-count.
	snapshotOften, snapshotNever = 8, 2_000_000_000
	// patience bounds a request. A live etcd answers within 7 s, if only to say that its disk is slow.
	patience   = 20 * time.Second
	scratchKey = "fill"
)

// writeWAL has etcd log the old entries, take a raft snapshot, log the new ones, and stop cleanly.
func (f *filler) writeWAL(ctx context.Context) error {
	// etcd keeps its last thousands of entries in memory, so each segment gets a process of its own.
	for left := f.size.OldWAL; left > 0; left -= walSegment {
		err := f.session(ctx, snapshotOften, false, func(ctx context.Context, kv client) error {
			bytes := int(min(left, walSegment))
			count := bytes/largestEntry + 1
			if err := f.pad(ctx, kv, count, bytes/count); err != nil {
				return err
			}
			return f.pad(ctx, kv, snapshotOften+1, 1) // so that no large entry comes after the last snapshot
		})
		if err != nil {
			return err
		}
	}
	return f.session(ctx, snapshotNever, false, func(ctx context.Context, kv client) error {
		if err := f.pad(ctx, kv, f.plan.WALEntries, f.size.entry); err != nil {
			return err
		}
		// Only a write that changes something makes every version note how far it has applied.
		_, err := kv.repeat(ctx, clientv3.OpPut(scratchKey, ""))
		return err
	})
}

// killAfter kills an etcd that has the writes in its WAL and not yet in its database.
func (f *filler) killAfter(ctx context.Context, writes []int32) error {
	committed, err := os.ReadFile(f.database())
	if err != nil {
		return err
	}
	err = f.session(ctx, snapshotNever, true, func(ctx context.Context, kv client) error {
		for _, number := range writes {
			key := f.contents.Key(int(number))
			if err := kv.putOnce(ctx, key.Name, string(f.value(key.Size))); err != nil {
				return err
			}
		}
		// Early releases answer before the WAL is written, but not before that of the write before.
		return f.pad(ctx, kv, 1, 1)
	})
	if err != nil {
		return err
	}
	// Whether a commit came before the kill is chance, and every run is to find the same.
	return os.WriteFile(f.database(), committed, 0o600)
}

// pad logs entries that change nothing.
func (f *filler) pad(ctx context.Context, kv client, count, size int) error {
	group, sending := errgroup.WithContext(ctx)
	group.SetLimit(min(256, 8*largestEntry/max(size, 1)))
	for i := 0; i < count && sending.Err() == nil; i++ {
		op := lostUpdate(string(f.value(size)))
		group.Go(func() error {
			_, err := kv.repeat(sending, op)
			return err
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

func lostUpdate(value string) clientv3.Op {
	never := []clientv3.Cmp{clientv3.Compare(clientv3.Version(scratchKey), "<", 0)}
	return clientv3.OpTxn(never, []clientv3.Op{clientv3.OpPut(scratchKey, value)}, nil)
}
