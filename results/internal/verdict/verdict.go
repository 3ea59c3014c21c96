// Package verdict puts a run's meaning into a few sentences that need no manual. Validity
// comes first, then what broke, then how close the rest came. A run with no fault clears no disk.
package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/etcdreplay/etcd-replay/results/internal/bracket"
	"github.com/etcdreplay/etcd-replay/results/internal/machine"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/results/internal/survival"
	"github.com/etcdreplay/etcd-replay/results/internal/syncs"
)

// Status is a verdict in one word, for programs.
type Status string

// The statuses, in the order in which they are tried.
const (
	Invalid    Status = "invalid"
	Throughput Status = "throughput"
	LeaseLost  Status = "lease-lost"
	// Unjudged means that the generator's lateness could have changed the lease verdict.
	Unjudged Status = "unjudged"
	// Degraded means that a request or a health check failed.
	Degraded Status = "degraded"
	// Partial means that the run ended early, with no lease lost and no request failed.
	Partial Status = "partial"
	// Survived means that every lease was kept under a fault.
	Survived Status = "survived"
	// Measured is a run under a fault that has no lease verdict, or whose fault held nothing.
	Measured Status = "measured"
	// Slow means that a run with no fault had slow requests or syncs, or grew slower.
	Slow Status = "slow"
	// NoStall means that nothing happened in a run with no fault, which proves little.
	NoStall Status = "no-stall"
)

// Verdict is the answer for one run.
type Verdict struct {
	Status   Status   `json:"status"`
	Headline string   `json:"headline"`
	Lines    []string `json:"lines"`
	// Advice is what to run next, after a run that proves little.
	Advice string `json:"advice,omitempty"`
	// Alarms say that the run did not test the disk at all.
	Alarms   []string `json:"alarms,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Of judges a run.
func Of(r *summary.Run) Verdict {
	v := Verdict{Alarms: alarms(r), Warnings: warnings(r)}
	v.Status, v.Headline = headline(r)
	if r.Stored.Partial != "" {
		v.Headline = "PARTIAL RUN: " + v.Headline
		v.say("The run ended after %s: %s. Nothing here covers the rest.", phrase.Time(r.Stored.Elapsed), strings.TrimSuffix(r.Stored.Partial, "."))
	}
	v.Headline = r.Name + ": " + v.Headline
	if r.Cluster != nil {
		v.Headline += " " + clusterHeadline(r.Cluster)
	}
	v.sayCluster(r)
	switch v.Status {
	case Invalid:
		for _, reason := range r.Stored.Invalid {
			v.say("%s", Sentence(reason))
		}
		v.say("The figures are kept only to find out why. Run it again before you rely on any of them.")
	case Throughput:
		v.sayFailures(r)
		v.sayBoot(r)
		v.say("At max speed each request leaves as soon as it can, so there are no latencies, no production baseline and no lease verdict.")
	default:
		v.sayLateness(r)
		v.sayFailures(r)
		v.sayLeases(r)
		v.sayBoot(r)
		v.sayBaseline(r)
		if r.Drift != nil && r.Stands.Latency {
			v.say("%s", Drift(r.Drift))
		}
		v.sayDisk(r)
		v.sayMachine(r)
		if r.Stored.Remote != nil {
			v.Advice = "Disks mostly stall when something else writes to them. 'replay check', on a machine like the members', tries that."
		} else if !Disturbed(&r.Stored.Faults) && !r.InCheck && !r.Cluster.AnyLost() {
			v.Advice = "Disks mostly stall when something else writes to them. 'replay check' tries that, and says whether the disk is enough" + orLoggedStalls(r) + "."
		}
	}
	return v
}

func (v *Verdict) say(format string, args ...any) {
	v.Lines = append(v.Lines, fmt.Sprintf(format, args...))
}

func orLoggedStalls(r *summary.Run) string {
	if len(r.Scenario.Stalls) == 0 {
		return ""
	}
	return "; --stalls logged repeats production's stalls"
}

func headline(r *summary.Run) (Status, string) {
	run := r.Stored
	disturbed, under := Disturbed(&run.Faults), setting(r)
	lost, lapsed := holders(r.Survival.Only(survival.Leader)), holders(r.Survival.Lost())
	kept := slices.ContainsFunc(r.Leases, func(l summary.Lease) bool { return !l.Health() })
	noneLost, but := "no lease was lost", ""
	if len(r.Survival.Lapses) > 0 {
		noneLost = "no leader or node lost its lease"
	}
	if kept {
		but = noneLost + under + ", but "
	}
	slowSyncs := slices.IndexFunc(r.Syncs, func(s syncs.Row) bool { return s.Standing == bracket.Over })

	switch failures := r.Survival.Failed; {
	case !r.Stands.Server:
		return Invalid, "INVALID RUN, no verdict."
	case r.FlatOut():
		if !disturbed {
			under = onModel(run)
		}
		return Throughput, fmt.Sprintf("%s requests a second at max speed%s (%s in %s).",
			phrase.Number(r.Throughput), under, phrase.Count(run.Requests), phrase.Time(run.Elapsed))
	case len(lost) == 1:
		return LeaseLost, lost[0] + " LOST its lease" + under + "."
	case len(lost) > 1:
		return LeaseLost, names(lost) + " LOST their leases" + under + "."
	case len(lapsed) > 0:
		return LeaseLost, "no leader lost its lease" + under + ", but " + names(lapsed) + " RAN OUT."
	case r.Survival.Leases == survival.Late:
		return Unjudged, "NO LEASE VERDICT" + under + ": the load generator was too late to tell."
	case failures > 0 && kept:
		return Degraded, but + phrase.Counted(failures, "request") + " failed or timed out."
	case failures > 0:
		return Degraded, phrase.Counted(failures, "request") + " failed or timed out" + under + "."
	case r.Survival.Overall == survival.Broke:
		return Degraded, but + "the apiserver's health check failed."
	case run.Partial != "":
		return Partial, "it ended early, so there is no verdict."
	case run.Requests == 0:
		return Measured, "no request was sent, so nothing was measured."
	case disturbed && !bit(&run.Faults):
		return Measured, "the fault never met a sync (" + Faults(&run.Faults) + "), so this run shows nothing about it."
	case disturbed && kept:
		return Survived, noneLost + under + "; the slowest request took " + atMost(r) + phrase.Time(r.Slowest) + "."
	case disturbed:
		return Measured, slowRequests(r, under)
	case r.Drift != nil && r.Stands.Latency && r.Drift.Trend == summary.Slower:
		return Slow, "writes grew slower during " + phrase.Time(run.Elapsed) + under + "."
	case r.Slow > 0:
		return Slow, slowRequests(r, under)
	case slowSyncs >= 0 && r.Machine.SyncsCause == machine.CPU:
		return Slow, r.Syncs[slowSyncs].Name + "s" + whose(&r.Syncs[slowSyncs]) + " are slower than etcd asks for, but the CPU was short and the disk mostly free."
	case slowSyncs >= 0:
		return Slow, fmt.Sprintf("%ss%s are slower than etcd asks for%s.", r.Syncs[slowSyncs].Name, whose(&r.Syncs[slowSyncs]), onDisk(r))
	case len(r.Stalls) > 0:
		return Slow, "no request took over 100 ms, but a sync did" + under + "."
	case r.Cluster != nil && (r.Cluster.Leaderless > 0 || len(r.Cluster.Elections) > 0):
		return Slow, "no request took over 100 ms" + under + ", but the leader did not last."
	}
	caveat := "; this does not clear it"
	if r.InCheck {
		caveat = ""
	} else if r.Cluster != nil && !run.Faults.Modelled() {
		caveat = "; this does not clear the members' disks"
	} else if r.Machine.Disk == machine.Unmeasured && !run.Faults.Modelled() {
		caveat = "; this does not clear the disk"
	}
	return NoStall, fmt.Sprintf("no stall in %s s%s%s.", wholeSeconds(r), under, caveat)
}

func wholeSeconds(r *summary.Run) string {
	if seconds := r.Stored.Elapsed.Float(); seconds < 10 {
		return phrase.Number(float64(int(seconds*10+0.5)) / 10)
	}
	return fmt.Sprintf("%.0f", r.Stored.Elapsed.Float())
}

func slowRequests(r *summary.Run, under string) string {
	return fmt.Sprintf("%s%s of %s took over 100 ms%s; the slowest took %s%s.",
		atMost(r), phrase.Count(r.Slow), phrase.Counted(r.Stored.Requests, "request"), under, atMost(r), phrase.Time(r.Slowest))
}

// Sentence gives a reason, which is written as an error is, its capital and full stop.
func Sentence(s string) string {
	first, _, _ := strings.Cut(s, " ")
	// A name such as etcd's, a flag or a path keeps its spelling.
	if first != "" && first != "etcd" && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz") == "" {
		s = strings.ToUpper(s[:1]) + s[1:]
	}
	return strings.TrimSuffix(s, ".") + "."
}
