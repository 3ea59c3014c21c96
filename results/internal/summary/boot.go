package summary

import (
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// Boot sets etcd's start on a filled store beside the log's. What is not known is 0.
type Boot struct {
	// Steps end with being ready.
	Steps []BootStep `json:"steps"`
	// LeastReadTime is what a modelled volume's bandwidth allows for reading the files. The model answers no
	// read, so that is not in the steps.
	LeastReadTime units.Millis `json:"least_read_ms,omitempty"`
}

// BootStep is how long after its first line etcd reached a milestone.
type BootStep struct {
	Kind       string       `json:"kind"`
	Replay     units.Millis `json:"replay_ms,omitempty"`
	Production units.Millis `json:"production_ms,omitempty"`
}

// Ready is the last step.
func (b *Boot) Ready() BootStep { return b.Steps[len(b.Steps)-1] }

func newBoot(run *results.Run, scenario *scenarios.Scenario) *Boot {
	if run.Boot == nil {
		return nil
	}
	var logged []evidence.Mark
	if s := scenario.Startup; s != nil && !s.Fresh && scenario.Source == scenarios.SourceEtcd {
		logged = s.Timings
	}
	reached := func(marks []evidence.Mark, kind string) units.Millis {
		if i := slices.IndexFunc(marks, func(m evidence.Mark) bool { return m.Kind == kind }); i > 0 {
			return units.Millis(marks[i].T - marks[0].T)
		}
		return 0
	}
	b := &Boot{}
	for _, kind := range []string{evidence.MarkBackendOpened, evidence.MarkStoreRestored, evidence.MarkLeaderElected} {
		if step := (BootStep{kind, reached(run.Boot.Timings, kind), reached(logged, kind)}); step.Replay > 0 || step.Production > 0 {
			b.Steps = append(b.Steps, step)
		}
	}
	b.Steps = append(b.Steps, BootStep{evidence.MarkReady, run.BootTime, reached(logged, evidence.MarkReady)})
	if limit := run.Faults.DiskLimit; limit.Bandwidth > 0 && run.Faults.On.DiskLimit.Includes(1, max(run.Members, 1), 1) {
		bytes := run.Boot.FileBytes
		if run.WALDisk != nil && run.Store != nil {
			bytes = run.Store.Bytes
		}
		b.LeastReadTime = units.Millis(float64(bytes) / float64(limit.Bandwidth) * float64(time.Second))
	}
	return b
}
