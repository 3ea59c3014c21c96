package report_test

import (
	"strings"
	"testing"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/report"
)

func TestAClustersHeadroomSaysOnlyWhatItsTrialsShow(t *testing.T) {
	t.Parallel()
	// The stored trials are a delay and a stall of a follower, of the leader and of all.
	again := func(change func([]results.MemberTrial) []results.MemberTrial) func(*results.Headroom) {
		return func(found *results.Headroom) {
			trials := change(found.SlowMember.Trials)
			found.SlowMember = &results.SlowMember{}
			for _, trial := range trials {
				found.SlowMember.Add(trial)
			}
		}
	}
	for name, c := range map[string]struct {
		change func(*results.Headroom)
		says   []string
	}{
		"as stored": {func(*results.Headroom) {}, []string{
			"On a follower or on the leader, one slow disk in 3 is survived, but NOT if it stalls.", "on a follower, kube-scheduler lost its lease",
			"(round trip) between all members: survives 500 ms; at 710 ms", "Elections begin between 1 s and 1.4 s.", "suits up to 100 ms", "3 members share",
		}},
		"the leader's breaks": {again(func(trials []results.MemberTrial) []results.MemberTrial {
			trials[1].Trial, trials[2].Broke = results.Trial{Amount: 13}, "a request failed"
			return trials
		}), []string{"On a follower, one slow disk in 3 is survived. On the leader it is NOT survived."}},
		"one is void, and one missing": {again(func(trials []results.MemberTrial) []results.MemberTrial {
			trials[1].Trial = results.Trial{Amount: 13, Unjudged: "it was late"}
			return trials[:3]
		}), []string{"one slow disk in 3 could not be judged.", "not judged: it was late"}},
		"no election": {func(found *results.Headroom) {
			found.Searches[0] = results.Search{Strain: results.StrainPeerDelay}
			found.Searches[0].Add(results.Trial{Amount: 0.25, WriteP50: 500e6})
			found.Searches[0].Add(results.Trial{Amount: 1, Broke: "a request failed"})
		}, []string{"There was no election up to 1 s.", "at 250 ms the median write took 500 ms"}},
		"an election": {func(found *results.Headroom) {
			found.Searches[0].Add(results.Trial{Amount: 0.4, Unled: true})
		}, []string{"Elections begin between 250 ms and 400 ms."}},
	} {
		t.Run(name, func(t *testing.T) {
			found, err := results.OpenHeadroom("../testdata/headroom-v2")
			if err != nil {
				t.Fatal(err)
			}
			c.change(found)
			var terminal strings.Builder
			out := t.TempDir()
			if err := report.Headroom(out, found, &terminal); err != nil {
				t.Fatal(err)
			}
			checkText(t, terminal.String(), c.says...)
			checkText(t, readText(t, out, "summary.md"), c.says...)
		})
	}
}
