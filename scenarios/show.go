package scenarios

import (
	"cmp"
	"io"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/overview"
)

// WriteText describes the log and the load that a replay would rebuild from it, for a person.
// The layout may change.
func (r *Reading) WriteText(w io.Writer) error {
	plan, refusal := NewPlan(r.Scenario, PlanOptions{})
	return overview.WriteText(w, r.subject(), plan, refusal)
}

// WriteBuiltin writes a table of the built-in scenarios, for a person. The layout may change.
func WriteBuiltin(w io.Writer) error {
	var all []*Scenario
	for _, name := range Builtin() {
		s, err := Load(name)
		if err != nil {
			return err
		}
		s.Description = cmp.Or(s.Description, about(name))
		all = append(all, s)
	}
	return overview.WriteList(w, all)
}

// WriteJSON writes the requests of every member and start, and the scenario's stalls.
func (r *Reading) WriteJSON(w io.Writer) error { return overview.WriteJSON(w, r.subject()) }

func (r *Reading) subject() overview.Subject {
	return overview.Subject{Scenario: r.Scenario, Log: r.log, Part: r.part}
}
