package scenarios

import (
	"io"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/overview"
)

// WriteJSON writes the requests of every member and start, and the scenario's stalls.
func (r *Reading) WriteJSON(w io.Writer) error { return overview.WriteJSON(w, r.subject()) }

func (r *Reading) subject() overview.Subject {
	return overview.Subject{Scenario: r.Scenario, Log: r.log, Part: r.part}
}
