package report_test

import (
	"strings"
	"testing"

	"github.com/etcdreplay/etcd-replay/results/report"
)

// The stored folders are real results of format 1. They are never rewritten: a new format gets new ones.
func TestStoredResultsAreDrawnAgain(t *testing.T) {
	t.Parallel()
	for folder, want := range map[string][]string{
		"run-v1":      {"no lease was lost under production", "6 of 7 logged requests", "868 ms"},
		"headroom-v1": {"survives 1 s; at 1.1 s a request failed", "Leaders survive 1.8 s; at 2.1 s hasty lost its lease", "a leader is lost"},
	} {
		var terminal strings.Builder
		out := t.TempDir()
		if err := report.Redraw([]string{"../testdata/" + folder}, out, &terminal); err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{terminal.String(), readText(t, out, "summary.md"), readText(t, out, "report.html")} {
			checkText(t, text, want...)
		}
	}
}
