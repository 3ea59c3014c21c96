package results

import (
	"fmt"
	"strings"
)

// JudgeLeases is the gate over single runs. lost names the leases that valid runs lost, and
// unjudged says why a run has no lease verdict. Both are empty if every lease was kept.
func JudgeLeases(runs []*Run) (lost, unjudged string) {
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
	return strings.Join(losses, "; "), strings.Join(reasons, "; ")
}
