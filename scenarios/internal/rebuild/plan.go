// Package rebuild turns a scenario's evidence into a plan.
//
// The logged requests keep their times and shapes. Loops are laid through the rounds that
// the log shows. The revisions that neither explains are given to a script, composed from
// package model and stretched so that the store reaches each logged revision on time, with
// nothing inferred inside a stall. Last, each request is given what it must find in the
// store, and the writes to a key are chained.
//
// All of it is integer arithmetic, and no result depends on the order of a map.
package rebuild

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"math/bits"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/model"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/schedule"
)

// The phases that the code names. The scripts may have others.
const (
	phaseStorage   = "storage-init"
	phaseBootstrap = "bootstrap"
	phaseLoops     = "loops"
	phaseAddOns    = "add-ons"
	phaseSteady    = "steady"
	phaseDeclared  = "declared"
	phaseStalls    = "stalls"
)

// draft is a request outside the loops while its links are still names and pointers.
type draft struct {
	schedule.Request
	// client names the connection. By default it is the resource's.
	client string
	// lease names the etcd lease that is granted, attached or revoked.
	lease string
	// link must end before this is sent.
	link *draft
	// movable means that the key is the model's choice and may change.
	movable bool
	// spare marks an inferred request that nothing depends on.
	spare bool
	// claimed marks a logged request that a loop sends; dropped, an inferred one taken out again.
	claimed, dropped bool
	// index is the place in the plan, from 1, once it is known.
	index int
}

// end is when the request ended in production, or would on a healthy disk.
func (d *draft) end() time.Duration {
	if d.Logged != nil {
		return d.At + d.Logged.Duration.Duration()
	}
	return d.At + d.Nominal()
}

// builder holds one plan in the making.
type builder struct {
	scenario *evidence.Scenario
	model    *model.Model
	keys     keyspace
	cluster  cluster
	// fresh means that the store began empty.
	fresh bool
	// end is the scenario's; stop is the plan's, which a soak puts later.
	end, stop time.Duration
	// held is when the disk was stalled. quiet is wider: it is when an inferred request might
	// have been slow enough to be logged.
	held, quiet schedule.Windows

	// logged has every logged request that is sent, in order; drafts has all that no loop sends.
	logged  []*draft
	drafts  []*draft
	loops   []*loop
	preload []schedule.Preload
	// opened counts the connections that each resource's storage has opened.
	opened map[string]int
	notes  []string
}

// Plan builds the plan of s. A soak that is not 0 lengthens it, and a load over 1 multiplies it.
func Plan(s *evidence.Scenario, soak time.Duration, load int) (*schedule.Plan, error) {
	if err := s.Declared.Validate(); err != nil {
		return nil, err
	}
	m, err := model.Load()
	if err != nil {
		return nil, err
	}
	b := &builder{
		scenario: s, model: m, keys: newKeyspace(s.KeyPrefix),
		fresh: s.Startup != nil && s.Startup.Fresh, opened: map[string]int{},
	}
	if err := b.measure(soak, load); err != nil {
		return nil, err
	}
	b.readLogged()
	if err := b.infer(); err != nil {
		return nil, err
	}
	if err := b.declare(); err != nil {
		return nil, err
	}
	if len(b.drafts)+len(b.loops) == 0 {
		return nil, errors.New("it holds no client request and declares none, so there is nothing to replay")
	}
	b.addSoak(soak)
	p, err := b.settle()
	if err != nil {
		return nil, err
	}
	p.Soak, load = soak, max(load, 1)
	if err := checkSize(p, load); err != nil {
		return nil, err
	}
	multiply(p, load)
	p.Digest = schedule.Digest(p, load)
	return p, nil
}

func (b *builder) add(d *draft) *draft {
	b.drafts = append(b.drafts, d)
	return d
}

func (b *builder) note(format string, args ...any) {
	b.notes = append(b.notes, fmt.Sprintf(format, args...))
}

func sortDrafts(drafts []*draft) {
	slices.SortStableFunc(drafts, func(a, b *draft) int { return cmp.Compare(a.At, b.At) })
}

// jitter returns a duration below limit that depends on seed alone.
func jitter(seed string, limit time.Duration) time.Duration {
	h := fnv.New64a()
	h.Write([]byte(seed))
	// The multiplication carries a change in the last byte into the high bits, which FNV does not.
	high, _ := bits.Mul64(h.Sum64()*0x9e3779b97f4a7c15, uint64(limit))
	return time.Duration(high)
}

// scale returns value × part / whole without overflow, for 0 ≤ part ≤ whole and value ≥ 0.
func scale[V, P ~int | ~int64](value V, part, whole P) V {
	if whole <= 0 {
		return 0
	}
	high, low := bits.Mul64(uint64(value), uint64(part))
	quotient, _ := bits.Div64(high, low, uint64(whole))
	return V(quotient)
}

func millis(n int) time.Duration  { return time.Duration(n) * time.Millisecond }
func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
