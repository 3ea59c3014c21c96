package remote

import (
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

// eachRequest visits all that a plan sends to a healthy cluster. A slow one gets fewer rounds of the loops.
func eachRequest(plan *schedule.Plan, visit func(*schedule.Request)) {
	for i := range plan.Requests {
		visit(&plan.Requests[i])
	}
	for i := range plan.Loops {
		plan.Loops[i].Walk(nil, func(r *schedule.Request, _ time.Duration) { visit(r) })
	}
}

// Compactions counts the plan's.
func Compactions(plan *schedule.Plan) (count int64) {
	eachRequest(plan, func(r *schedule.Request) {
		if r.Op == evidence.OpCompact {
			count++
		}
	})
	return count
}

// Growth is a high estimate of what a plan adds to a database that nobody compacts.
func Growth(plan *schedule.Plan) (bytes int64) {
	// record is the prefix, the revisions and bbolt's own bytes.
	const record = 100
	add := func(count int64, keySize, valueSize int) {
		// Any put may be followed by a delete, which is a record too.
		bytes += count * int64(2*(record+keySize)+valueSize)
	}
	if plan.Store != nil {
		for _, group := range plan.Store.Groups {
			add(int64(group.Count)+int64(group.Old), len(group.Key(0)), group.ValueSize)
		}
	}
	for _, key := range plan.Preload {
		add(int64(max(key.Versions, 1)), len(key.Key), key.ValueSize)
	}
	eachRequest(plan, func(r *schedule.Request) {
		if r.Wins() || r.Op == evidence.OpLeaseGrant {
			add(1, len(r.Key), r.ValueSize)
			for _, op := range r.More {
				add(1, len(op.Key), op.ValueSize)
			}
		}
	})
	return bytes / 2 * 3 // bbolt's pages are never full.
}

// Preloaded returns a restart's plan with its store as keys to preload, and any other plan as it is.
func Preloaded(plan *schedule.Plan) *schedule.Plan {
	if plan.Store == nil {
		return plan
	}
	flat := *plan
	flat.Store, flat.Preload = nil, make([]schedule.Preload, 0, plan.Store.Keys()+int64(len(plan.Preload)))
	for _, group := range plan.Store.Groups {
		for i := range group.Count {
			old := (group.Old + group.Count - 1 - i) / group.Count
			flat.Preload = append(flat.Preload, schedule.Preload{Key: group.Key(i), ValueSize: group.Size(i), Versions: 1 + old})
		}
	}
	flat.Preload = append(flat.Preload, plan.Preload...)
	return &flat
}
