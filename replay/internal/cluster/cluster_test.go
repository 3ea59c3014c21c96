package cluster

import (
	"context"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/replay/internal/links"
	"github.com/etcdreplay/etcd-replay/replay/internal/quorum"
	"github.com/etcdreplay/etcd-replay/replay/internal/server"
	"github.com/etcdreplay/etcd-replay/results"
)

func TestMain(m *testing.M) {
	server.BecomeChild()
	os.Exit(m.Run())
}

func three(t *testing.T) Config {
	member := server.Config{Dir: t.TempDir(), ExtraFlags: []string{"heartbeat-interval=50", "election-timeout=500"}}
	return Config{Members: []server.Config{member, member, member}}
}

func started(t *testing.T, cfg Config) *Cluster {
	t.Helper()
	c, err := Start(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		err := c.Stop()
		if left, _ := os.ReadDir(cfg.Members[0].Dir); err != nil || len(left) > 0 {
			t.Errorf("stopping: %v; left: %v", err, left)
		}
	})
	return c
}

func TestTheFirstMemberIsMadeToLead(t *testing.T) {
	t.Parallel()
	c := started(t, three(t))
	statuses, err := c.Lead(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.maintenance(0).MoveLeader(t.Context(), &pb.MoveLeaderRequest{TargetID: statuses[2].ID}); err != nil {
		t.Fatal(err)
	}
	after, err := c.Lead(t.Context())
	if err != nil || after[2].Leader != statuses[0].ID || after[2].Term < statuses[0].Term+2 {
		t.Errorf("%+v, error %v", after, err)
	}
}

func TestACutLeaderIsReplacedAndCatchesUp(t *testing.T) {
	t.Parallel()
	cfg := three(t)
	cfg.Relayed = true
	c := started(t, cfg)
	c.Links.Arm(time.Now(), links.Faults{Timed: []results.LinkFault{{Span: results.Span{Duration: units.Millis(time.Hour)}, Member: 1}}})
	cut, _ := quorum.Ask(t.Context(), c.Conns[0])
	for other := cut; other.Leader == cut.ID || other.Leader == 0; time.Sleep(pause) {
		other, _ = quorum.Ask(t.Context(), c.Conns[1])
	}
	put, err := c.Conns[1].Client.Put(t.Context(), "k", "v")
	if err != nil {
		t.Fatal(err)
	}
	if status, err := c.Conns[0].Status(t.Context()); err != nil || status.Header.Revision >= put.Header.Revision {
		t.Errorf("the member that is cut off says %v, error %v", status, err)
	}
	c.Links.Disarm()
	if revision, findings := c.Agree(t.Context()); revision != put.Header.Revision || findings != nil {
		t.Errorf("agreed at %d, with %v", revision, findings)
	}
}

func TestStoresThatDifferAreFound(t *testing.T) {
	t.Parallel()
	cfg := three(t)
	// Every member starts on one key at one revision, and the third's value is another.
	cfg.Restore = func(_ context.Context, members []Folders) error {
		write := func(dataDir, value string) error {
			if err := os.MkdirAll(dataDir+"/member/snap", 0o700); err != nil {
				return err
			}
			db, err := bolt.Open(dataDir+"/member/snap/db", 0o600, nil)
			if err != nil {
				return err
			}
			defer db.Close()
			return db.Update(func(tx *bolt.Tx) error {
				keys, err := tx.CreateBucket(schema.Key.Name())
				if err != nil {
					return err
				}
				return keys.Put(mvcc.RevToBytes(mvcc.Revision{Main: 2}, mvcc.NewRevBytes()), []byte("\x0a\x01k\x10\x02\x18\x02\x20\x01\x2a\x01"+value))
			})
		}
		return errors.Join(write(members[0].Data, "a"), write(members[1].Data, "a"), write(members[2].Data, "b"))
	}
	c := started(t, cfg)
	c.patience = 100 * time.Millisecond
	revision, findings := c.Agree(t.Context())
	if revision != 0 || len(findings) != 1 || findings[0].Kind != results.FindingStoresDiffer || strings.Count(findings[0].Detail, "has revision 2") != 3 {
		t.Errorf("agreed at %d, with %v", revision, findings)
	}
}

func TestAMemberThatCannotStartEndsTheOthers(t *testing.T) {
	t.Parallel()
	cfg := three(t)
	cfg.Members[1].Dir += "/missing"
	_, err := Start(t.Context(), cfg)
	if left, _ := os.ReadDir(cfg.Members[0].Dir); err == nil || !strings.HasPrefix(err.Error(), "member-2: ") || len(left) > 0 {
		t.Errorf("error %v, left %v", err, left)
	}
}

func TestMembersAgreeWhileTheStoreGoesOnChanging(t *testing.T) {
	t.Parallel()
	c := started(t, three(t))
	client := c.Conns[0].Client
	put, err := client.Put(t.Context(), "k", "v")
	if err == nil {
		_, err = client.Compact(t.Context(), put.Header.Revision)
	}
	if revision, findings := c.Agree(t.Context()); err != nil || revision != put.Header.Revision {
		t.Fatalf("after a compaction they agreed at %d, with %v; error %v", revision, findings, err)
	}

	// A member is asked for a revision that has passed, as when a lease has expired since.
	before, _ := c.digest(t.Context(), 0, put.Header.Revision)
	first, _ := client.Put(t.Context(), "k", "1")
	then, _ := c.digest(t.Context(), 0, first.Header.Revision)
	last, _ := client.Put(t.Context(), "k", "2")
	if now, err := c.digest(t.Context(), 0, first.Header.Revision); err != nil || now != then || now.hash == before.hash {
		t.Errorf("the digest went from %v to %v; error %v", then, now, err)
	}
	if ahead, err := c.digest(t.Context(), 0, 1000); err != nil || ahead.revision != last.Header.Revision {
		t.Errorf("a member that is behind gave %v; error %v", ahead, err)
	}

	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	if _, findings := c.Agree(interrupted); len(findings) != 1 || findings[0].Kind != results.FindingEndStateLost {
		t.Errorf("an interruption is no member's fault: %v", findings)
	}

	if err := syscall.Kill(c.Members[1].PID(), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	<-c.Members[1].Exited()
	if _, err := c.Lead(t.Context()); err == nil || !strings.HasPrefix(err.Error(), "member-2: etcd died") {
		t.Errorf("got %v", err)
	}
}
