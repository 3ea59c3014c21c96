package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/etcdreplay/etcd-replay/replay/internal/quorum"
)

const (
	// patience allows for a few elections at the usual time-outs, or for a member to catch up.
	patience = 30 * time.Second
	// silence is how long a member may take to give its status, which needs no other member.
	silence = 5 * time.Second
	pause   = 20 * time.Millisecond
)

// Lead makes the first member the leader, if it is not, so that a role is on the same disk in every
// run. It returns what each member says once they all follow it, or nothing for a lone one.
func (c *Cluster) Lead(ctx context.Context) (statuses []quorum.Status, err error) {
	if len(c.Members) == 1 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("the members did not settle on a leader in %v", patience))
	defer cancel()
	err = c.NeedingAll(ctx, func(ctx context.Context) error {
		for ; ; time.Sleep(pause) {
			statuses = make([]quorum.Status, len(c.Conns))
			for i, conn := range c.Conns {
				if statuses[i], err = quorum.Ask(ctx, conn); err != nil {
					return fmt.Errorf("asking %s: %w", c.Members[i].Name, cmp.Or(context.Cause(ctx), err))
				}
			}
			first := statuses[0].ID
			if !slices.ContainsFunc(statuses, func(s quorum.Status) bool { return s.Leader != first }) {
				return nil
			}
			if i := slices.IndexFunc(statuses, func(s quorum.Status) bool { return s.Leader == s.ID }); i > 0 {
				c.moveLeader(ctx, i, first)
			}
		}
	})
	return statuses, err
}

// moveLeader asks a leader to hand over. The next statuses show whether that worked: raft gives up
// after an election time-out, and etcd then waits for ever.
func (c *Cluster) moveLeader(ctx context.Context, from int, to uint64) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, _ = c.maintenance(from).MoveLeader(ctx, &pb.MoveLeaderRequest{TargetID: to})
}

func (c *Cluster) maintenance(i int) pb.MaintenanceClient {
	return pb.NewMaintenanceClient(c.Conns[i].Client.ActiveConnection())
}
