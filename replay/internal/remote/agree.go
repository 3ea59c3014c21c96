package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/etcdreplay/etcd-replay/results"
)

// Agree compares what each member holds under the prefix at one revision, which it returns. That is 0 if
// there are findings. etcd's own hash would have every member read all of somebody else's store.
func (c *Cluster) Agree(ctx context.Context) (revision int64, findings []results.Finding) {
	compacted := func(err error) bool { return errors.Is(err, rpctypes.ErrCompacted) }
	var errs []error
	hashes := make([]uint32, len(c.Members))
	// The cluster's own compaction may overtake a reading.
	for try := 0; try == 0 || try < 3 && slices.ContainsFunc(errs, compacted); try++ {
		revisions := make([]int64, len(c.Members))
		absent := c.each(func(i int, m *Member) error {
			reply, err := ask(ctx, m.kv().Range, &pb.RangeRequest{Key: []byte{0}})
			revisions[i] = reply.GetHeader().GetRevision()
			return err
		})
		revision = slices.Max(revisions)
		errs = c.each(func(i int, m *Member) (err error) {
			if absent[i] == nil {
				hashes[i], err = m.hash(ctx, revision)
			}
			return cmp.Or(absent[i], err)
		})
	}
	distinct, account := map[uint32]bool{}, []string{}
	for i, m := range c.Members {
		switch {
		case compacted(errs[i]):
			findings = append(findings, results.Finding{Kind: results.FindingEndStateLost, Detail: m.Name + ": " + errs[i].Error()})
		case errs[i] != nil:
			findings = append(findings, results.Finding{Kind: results.FindingMemberLost, Subject: m.Name, Detail: errs[i].Error()})
		default:
			distinct[hashes[i]] = true
			account = append(account, fmt.Sprintf("%s has revision %d and hash %08x", m.Name, revision, hashes[i]))
		}
	}
	if len(distinct) > 1 {
		findings = append(findings, results.Finding{Kind: results.FindingStoresDiffer, Detail: strings.Join(account, ", ")})
	}
	if findings != nil {
		return 0, findings
	}
	return revision, nil
}

// hash sums up the run's keys and values, which it reads in pages of about pageBytes.
func (m *Member) hash(ctx context.Context, revision int64) (uint32, error) {
	const pageBytes, leastKeys, mostKeys = 4 << 20, 16, 2000
	sum := crc32.NewIEEE()
	for request := (&pb.RangeRequest{Key: []byte{0}, RangeEnd: []byte{0}, Revision: revision, Limit: leastKeys}); ; {
		page, err := ask(ctx, m.kv().Range, request)
		if err != nil {
			return 0, err
		}
		bytes := int64(1)
		for _, pair := range page.Kvs {
			fmt.Fprintf(sum, "%q %d %d %d %d\n", pair.Key, pair.CreateRevision, pair.ModRevision, pair.Lease, len(pair.Value))
			sum.Write(pair.Value)
			bytes += int64(len(pair.Key) + len(pair.Value))
		}
		if !page.More || len(page.Kvs) == 0 {
			return sum.Sum32(), nil
		}
		request.Key = append(page.Kvs[len(page.Kvs)-1].Key, 0)
		request.Limit = max(leastKeys, min(request.Limit*pageBytes/bytes, 2*request.Limit, mostKeys))
	}
}
