package bench

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/etcdreplay/etcd-replay/replay"
)

const embedded = "embedded"

func (a Arm) name() string {
	if a.Remote != nil {
		return cmp.Or(a.Name, "endpoints")
	}
	return cmp.Or(a.Name, a.Etcd, embedded)
}

// started lists the arms whose etcd replay starts. Nothing can be done to any other.
func (t *contest) started() []Arm {
	return slices.DeleteFunc(slices.Clone(t.Arms), func(a Arm) bool { return a.Remote != nil })
}

// makeAlike removes the differences between arms that nobody asked to compare.
func (t *contest) makeAlike() {
	arms := t.started()
	injector := slices.ContainsFunc(arms, func(a Arm) bool {
		return a.Injector || a.LoggedStalls || len(a.Stalls) > 0 || a.SyncDelay > 0 || a.PeerDelay > 0 || !a.DiskLimit.IsZero() || !a.WALDiskLimit.IsZero()
	})
	// Arms on one disk are judged on CPU time too, and timing a sync moves some of that out of etcd.
	alike := !t.onManyDisks() && !slices.ContainsFunc(arms, func(a Arm) bool { return a.Neighbor != arms[0].Neighbor || a.NeighborRate != arms[0].NeighborRate })
	untimed := alike || len(arms) < len(t.Arms) || slices.ContainsFunc(arms, func(a Arm) bool { return a.UntimedSyncs })
	built := slices.ContainsFunc(arms, func(a Arm) bool {
		_, noProgram := exec.LookPath(a.Etcd)
		info, err := os.Stat(a.Etcd)
		return a.Go != "" || a.Etcd != "" && a.Etcd != embedded && noProgram != nil && (err != nil || info.IsDir())
	})
	for i := range t.Arms {
		arm := &t.Arms[i]
		if arm.Remote != nil {
			continue
		}
		arm.Injector, arm.UntimedSyncs = injector, untimed
		if arm.Etcd == "" && built {
			arm.Etcd = replay.EmbeddedVersion()
			t.say(fmt.Sprintf("%s runs etcd %s built alone and not the embedded one, so that the arms are built alike.", arm.Name, arm.Etcd))
		}
	}
}

func (t *contest) onManyDisks() bool {
	arms := t.started()
	return slices.ContainsFunc(arms, func(a Arm) bool {
		base := arms[0]
		return a.Dir != base.Dir || !slices.Equal(a.MemberDirs, base.MemberDirs) || a.WALDir != base.WALDir ||
			a.DiskLimit != base.DiskLimit || a.WALDiskLimit != base.WALDiskLimit
	})
}

// judgesDisks reports whether each arm's disk gets a verdict, which takes a lone member on each.
func (t *contest) judgesDisks() bool {
	return t.onManyDisks() && !slices.ContainsFunc(t.Arms, func(a Arm) bool {
		return slices.ContainsFunc(t.Cases, func(c Case) bool { return !onOneDisk(a.Target, c.Plan.Scenario) })
	})
}
