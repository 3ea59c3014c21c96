package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/etcdreplay/etcd-replay/replay/internal/quorum"
	"github.com/etcdreplay/etcd-replay/results"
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
func (c *Cluster) Lead(ctx context.Context) ([]quorum.Status, error) {
	if len(c.Members) == 1 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("the members did not settle on a leader in %v", patience))
	defer cancel()
	for ; ; time.Sleep(pause) {
		statuses := make([]quorum.Status, len(c.Conns))
		for i, conn := range c.Conns {
			var err error
			if statuses[i], err = quorum.Ask(ctx, conn); err != nil {
				return nil, errors.Join(context.Cause(ctx), c.Members[i].ExitError())
			}
		}
		first := statuses[0].ID
		if !slices.ContainsFunc(statuses, func(s quorum.Status) bool { return s.Leader != first }) {
			return statuses, nil
		}
		if i := slices.IndexFunc(statuses, func(s quorum.Status) bool { return s.Leader == s.ID }); i > 0 {
			// The next statuses show whether it worked.
			_, _ = c.maintenance(i).MoveLeader(ctx, &pb.MoveLeaderRequest{TargetID: first})
		}
	}
}

func (c *Cluster) maintenance(i int) pb.MaintenanceClient {
	return pb.NewMaintenanceClient(c.Conns[i].Client.ActiveConnection())
}

// digest is what a member holds.
type digest struct {
	revision, compacted int64
	hash                uint32
}

// Agree waits for the members to hold the same, and returns its revision. That is 0 if there are
// findings: a member is lost, or the stores differ.
func (c *Cluster) Agree(ctx context.Context) (revision int64, findings []results.Finding) {
	living := map[int]bool{}
	for i, member := range c.Members {
		if err := c.absence(ctx, i); err != nil {
			findings = append(findings, results.Finding{Kind: results.FindingMemberLost, Subject: member.Name, Detail: err.Error()})
		} else {
			living[i] = true
		}
	}
	// A lease may expire, or a compaction be under way, between one member's answer and the next's.
	for began := time.Now(); ; time.Sleep(pause + time.Since(began)/4) {
		digests, account := map[digest]bool{}, []string{}
		for i, member := range c.Members {
			if !living[i] {
				continue
			}
			d, err := c.digest(ctx, i)
			if revision, digests[d] = d.revision, true; err != nil {
				return 0, append(findings, results.Finding{Kind: results.FindingEndStateLost, Detail: member.Name + ": " + err.Error()})
			}
			account = append(account, fmt.Sprintf("%s has revision %d and hash %08x", member.Name, d.revision, d.hash))
		}
		if len(digests) > 1 && time.Since(began) < c.patience {
			continue
		} else if len(digests) > 1 {
			findings = append(findings, results.Finding{Kind: results.FindingStoresDiffer, Detail: strings.Join(account, ", ")})
		}
		if findings != nil {
			return 0, findings
		}
		return revision, nil
	}
}

// absence says why a member cannot be asked, if that is so.
func (c *Cluster) absence(ctx context.Context, i int) error {
	if err := c.Members[i].ExitError(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	if _, err := quorum.Ask(ctx, c.Conns[i]); err != nil {
		return fmt.Errorf("its process is there, but gave no answer in %v", silence)
	}
	return nil
}

func (c *Cluster) digest(ctx context.Context, i int) (digest, error) {
	// Hashing reads the whole store.
	ctx, cancel := context.WithTimeout(ctx, 4*patience)
	defer cancel()
	reply, err := c.maintenance(i).HashKV(ctx, &pb.HashKVRequest{})
	return digest{reply.GetHeader().GetRevision(), reply.GetCompactRevision(), reply.GetHash()}, err
}
