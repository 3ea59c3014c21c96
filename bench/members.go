package bench

import (
	"fmt"
	"time"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// clustered reports whether a target starts several members for a scenario.
func clustered(target replay.Target, scenario *scenarios.Scenario) bool {
	return target.Members > 1 || len(target.MemberDirs) > 1 || target.Members == replay.LoggedMembers && scenario.Members > 1
}

// onOneDisk reports whether a target is a lone member on the disk of its Dir, which alone can be judged.
func onOneDisk(target replay.Target, scenario *scenarios.Scenario) bool {
	return target.Remote == nil && len(target.MemberDirs) == 0 && !clustered(target, scenario)
}

// storedCluster is what a stored run's cluster was. It is zero for a lone member.
type storedCluster struct {
	members   int
	peerDelay time.Duration
	on        results.Placement
}

// under gives the cluster to a target that names none.
func (c storedCluster) under(target replay.Target) replay.Target {
	if c.members == 0 || target.Members != 0 {
		return target
	}
	if target.Members = c.members; target.PeerDelay == 0 {
		target.PeerDelay, target.On.PeerDelay = c.peerDelay, c.on.PeerDelay
	}
	return target
}

// usageError is replay.ErrUsage, without that one's words.
type usageError struct{ error }

func (usageError) Is(target error) bool { return target == replay.ErrUsage }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
