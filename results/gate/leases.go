package gate

import (
	"fmt"

	"github.com/etcdreplay/etcd-replay/results"
)

// Leases judges single runs. It fails if a valid run lost a lease, and is unjudged if, short of
// that, some run has no lease verdict.
func Leases(runs []*results.Run) *Verdict {
	var losses, reasons []string
	for _, run := range runs {
		switch {
		case len(run.Invalid) > 0:
			reasons = append(reasons, fmt.Sprintf("the run of %s is invalid", run.Scenario))
		case run.Speed != 1:
			reasons = append(reasons, fmt.Sprintf("%s ran at speed %v, and leases are judged only at speed 1", run.Scenario, run.Speed))
		case len(run.LostLeases()) > 0:
			losses = append(losses, fmt.Sprintf("%s lost %d of %d leases", run.Scenario, len(run.LostLeases()), len(run.Leases)))
		case run.Partial != "":
			reasons = append(reasons, fmt.Sprintf("the run of %s is partial", run.Scenario))
		case len(run.Leases) == 0:
			reasons = append(reasons, fmt.Sprintf("%s has no lease", run.Scenario))
		}
	}
	switch {
	case len(losses) > 0:
		return &Verdict{Failed, append(losses, reasons...)}
	case len(runs) == 0:
		return &Verdict{Unjudged, []string{"there is no run"}}
	case len(reasons) > 0:
		return &Verdict{Unjudged, reasons}
	}
	return &Verdict{Outcome: Clear}
}
