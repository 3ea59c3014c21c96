package bench

import (
	"fmt"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// clustered reports whether a target starts several members for a scenario.
func clustered(target replay.Target, scenario *scenarios.Scenario) bool {
	return target.Members > 1 || len(target.MemberDirs) > 1 || target.Members == replay.LoggedMembers && scenario.Members > 1
}

func usagef(format string, args ...any) error {
	return fmt.Errorf("%w: %s", replay.ErrUsage, fmt.Sprintf(format, args...))
}
