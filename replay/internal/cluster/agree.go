package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/etcdreplay/etcd-replay/results"
)

// digest is what a member holds.
type digest struct {
	revision, compacted int64
	hash                uint32
}

// Agree waits for the members to hold the same, and returns its revision. That is 0 if there are
// findings: a member is lost, or the stores differ.
func (c *Cluster) Agree(ctx context.Context) (revision int64, findings []results.Finding) {
	unread := func(err error) []results.Finding {
		return []results.Finding{{Kind: results.FindingEndStateLost, Detail: err.Error()}}
	}
	// Leases may go on expiring, so all are asked for the highest revision that any has now.
	revisions := make([]int64, len(c.Members))
	absences := c.each(func(i int) (err error) {
		revisions[i], err = c.revision(ctx, i)
		return err
	})
	if ctx.Err() != nil {
		return 0, unread(context.Cause(ctx))
	}
	for i, err := range absences {
		if err != nil {
			findings = append(findings, results.Finding{Kind: results.FindingMemberLost, Subject: c.Members[i].Name, Detail: err.Error()})
		}
	}
	if findings != nil {
		return 0, findings
	}
	revision = slices.Max(revisions)

	// A member may be behind, or yet to hear of a compaction. It has time for as long as it gains.
	reached, gained := int64(math.MinInt64), time.Now()
	for ; ; time.Sleep(pause + time.Since(gained)/4) {
		digests, account := make([]digest, len(c.Members)), make([]string, len(c.Members))
		errs := c.each(func(i int) (err error) {
			digests[i], err = c.digest(ctx, i, revision)
			return err
		})
		least := revision
		for i, d := range digests {
			if errs[i] != nil {
				return 0, unread(fmt.Errorf("%s: %w", c.Members[i].Name, errs[i]))
			}
			least, account[i] = min(least, d.revision), fmt.Sprintf("%s has revision %d and hash %08x", c.Members[i].Name, d.revision, d.hash)
		}
		switch {
		case !slices.ContainsFunc(digests, func(d digest) bool { return d != digests[0] }):
			return digests[0].revision, nil
		case least > reached:
			reached, gained = least, time.Now()
		case time.Since(gained) > c.patience:
			return 0, []results.Finding{{Kind: results.FindingStoresDiffer, Detail: strings.Join(account, ", ")}}
		}
	}
}

// revision returns a member's newest, or why it cannot be asked.
func (c *Cluster) revision(ctx context.Context, i int) (int64, error) {
	ctx, cancel := c.Members[i].WhileAlive(ctx)
	defer cancel()
	ctx, cancel = context.WithTimeoutCause(ctx, silence, fmt.Errorf("its process is there, but gave no answer in %v", silence))
	defer cancel()
	status, err := c.Conns[i].Status(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return status.GetHeader().GetRevision(), err
}

// digest is of a revision or, if the member does not have that, of its newest.
func (c *Cluster) digest(ctx context.Context, i int, revision int64) (digest, error) {
	// Hashing reads the whole store.
	ctx, cancel := context.WithTimeout(ctx, 4*patience)
	defer cancel()
	reply, err := c.maintenance(i).HashKV(ctx, &pb.HashKVRequest{Revision: revision})
	if named := rpctypes.Error(err); errors.Is(named, rpctypes.ErrFutureRev) || errors.Is(named, rpctypes.ErrCompacted) {
		reply, err = c.maintenance(i).HashKV(ctx, &pb.HashKVRequest{})
		revision = reply.GetHeader().GetRevision()
	}
	return digest{revision, reply.GetCompactRevision(), reply.GetHash()}, err
}
