// Package fill makes the data folder that a restarted etcd finds, once, and copies it for each run.
//
// The etcd under test writes its own WAL, raft snapshot and membership, so those are right for any
// version, and is then stopped or killed. The keys are written straight into its bbolt file, whose
// layout has not changed since etcd 3.0: that takes seconds, where sending them would take minutes.
//
// A cluster's members each write their own WAL. They share the first one's database, as they would
// after it had sent them a snapshot.
package fill

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/etcdreplay/etcd-replay/replay/internal/child"
	"github.com/etcdreplay/etcd-replay/replay/internal/cluster"
	"github.com/etcdreplay/etcd-replay/replay/internal/owned"
	"github.com/etcdreplay/etcd-replay/replay/internal/store"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

// Image is the data folders of a stopped etcd or cluster. It goes away if this program is killed.
type Image struct {
	guard  *child.Guard
	folder *owned.Folder
}

// filler is the state of one Make.
type filler struct {
	*Image
	binary   string
	peers    cluster.Peers
	plan     *schedule.Store
	size     Size
	contents *store.Contents
	progress func(stage string)
	random   *rand.ChaCha8
}

// Make fills the store of a plan in a fresh folder in dir. Binary is empty for the embedded etcd.
// Peers are empty for a lone member. A cluster can start on the image only with the same ones.
func Make(ctx context.Context, binary, dir string, plan *schedule.Plan, peers cluster.Peers, progress func(stage string)) (*Image, error) {
	guard, err := child.StartGuard()
	if err != nil {
		return nil, fmt.Errorf("cannot start the process that clears the store away: %w", err)
	}
	folder, err := owned.Make(dir, "store")
	if err != nil {
		guard.Dismiss()
		return nil, err
	}
	guard.Watch(0, folder)
	f := &filler{
		Image: &Image{guard, folder}, binary: binary, peers: peers, plan: plan.Store, size: SizeOf(plan), contents: store.ContentsOf(plan),
		progress: progress, random: rand.NewChaCha8([32]byte{1}),
	}
	if err := f.fill(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot fill the store: %w", err), f.Remove())
	}
	return f.Image, nil
}

func (f *filler) fill(ctx context.Context) error {
	for i := range f.members() {
		if err := os.Mkdir(f.data(i), 0o700); err != nil {
			return err
		}
	}
	f.progress("filling the store: its WAL")
	if err := f.writeWAL(ctx); err != nil {
		return err
	}
	inDatabase := len(f.contents.Writes)
	if f.plan.Killed {
		inDatabase -= f.contents.Latest
		if err := f.killAfter(ctx, f.contents.Writes[inDatabase:]); err != nil {
			return err
		}
	}
	return f.writeDatabase(ctx, f.contents.Writes[:inDatabase])
}

// value returns bytes that nothing below can compress or share.
func (f *filler) value(size int) []byte {
	value := make([]byte, size)
	_, _ = f.random.Read(value) // It cannot fail.
	return value
}

func (f *filler) members() int { return max(len(f.peers), 1) }

// databaseFile is below a member's data folder.
const databaseFile = "/member/snap/db"

// data is the folder of the member at an index.
func (i *Image) data(member int) string { return filepath.Join(i.folder.Path, cluster.Name(member+1)) }
func (i *Image) database() string       { return i.data(0) + databaseFile }

// Remove removes the image.
func (i *Image) Remove() error {
	defer i.guard.Dismiss()
	return i.folder.Remove()
}
