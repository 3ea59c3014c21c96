package replay

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/etcdreplay/etcd-replay/replay/internal/cluster"
	"github.com/etcdreplay/etcd-replay/replay/internal/fill"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// ShareStores returns a context in which runs fill the store of a restart once for each etcd and number of
// members, and then copy it. A run on another store replaces it. release removes what is kept, once those runs have ended.
// Without it, each run fills its own.
func ShareStores(ctx context.Context) (_ context.Context, release func()) {
	if storesIn(ctx) != nil {
		return ctx, func() {}
	}
	s := &stores{}
	return context.WithValue(ctx, storesKey{}, s), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		_ = s.clear() // The next run on that disk sweeps it away.
	}
}

type storesKey struct{}

func storesIn(ctx context.Context) *stores {
	s, _ := ctx.Value(storesKey{}).(*stores)
	return s
}

// stores are the images of one plan's store.
type stores struct {
	mu   sync.Mutex
	plan *scenarios.Plan
	kept []*keptStore
}

// A keptStore is the image for one etcd binary and one size of cluster.
type keptStore struct {
	owner  *stores
	binary string
	// peers are the ports that the image's membership names. A lone member needs none.
	peers cluster.Peers
	// users is guarded by the owner's lock.
	users int

	filling sync.Mutex
	image   atomic.Pointer[fill.Image]
}

// clear leaves a store that is in use to its last user.
func (s *stores) clear() (err error) {
	for _, k := range s.kept {
		if k.users == 0 {
			err = errors.Join(err, k.remove())
		}
	}
	s.kept = nil
	return err
}

// keepOnly removes the images unless they are of the plan's store, and reports whether any is left.
// s may be nil.
func (s *stores) keepOnly(plan *scenarios.Plan) (kept bool, err error) {
	if s == nil {
		return false, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.turnTo(plan)
	return slices.ContainsFunc(s.kept, func(k *keptStore) bool { return k.image.Load() != nil }), err
}

func (s *stores) turnTo(plan *scenarios.Plan) error {
	if s.plan != nil && reflect.DeepEqual(s.plan.Store, plan.Store) && slices.Equal(s.plan.Preload, plan.Preload) && fill.SizeOf(s.plan) == fill.SizeOf(plan) {
		return nil
	}
	s.plan = plan
	return s.clear()
}

// borrow returns the place of the plan's store for a binary and so many members. It must be given back.
func (s *stores) borrow(plan *scenarios.Plan, binary string, members int) (_ *keptStore, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.turnTo(plan); err != nil {
		return nil, err
	}
	for _, k := range s.kept {
		// Two clusters cannot listen on the same ports at once.
		if k.binary == binary && max(len(k.peers), 1) == members && (members == 1 || k.users == 0) {
			k.users++
			return k, nil
		}
	}
	k := &keptStore{owner: s, binary: binary, users: 1}
	if members > 1 {
		if k.peers, err = cluster.ReservePeers(members); err != nil {
			return nil, err
		}
	}
	s.kept = append(s.kept, k)
	return k, nil
}

// filled returns the image, which create gives if there is none yet.
func (k *keptStore) filled(create func() (*fill.Image, error)) (image *fill.Image, err error) {
	k.filling.Lock()
	defer k.filling.Unlock()
	if image = k.image.Load(); image == nil {
		image, err = create()
		k.image.Store(image)
	}
	return image, err
}

func (k *keptStore) giveBack() error {
	k.owner.mu.Lock()
	defer k.owner.mu.Unlock()
	if k.users--; k.users > 0 || slices.Contains(k.owner.kept, k) {
		return nil
	}
	return k.remove()
}

func (k *keptStore) remove() error {
	k.peers.Release()
	if image := k.image.Load(); image != nil {
		return image.Remove()
	}
	return nil
}
