package results

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/etcdreplay/etcd-replay/internal/threshold"
	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// FindingKind says what a Finding is about, and so which of its fields are set.
type FindingKind string

// The kinds that make a run invalid.
const (
	FindingLate          FindingKind = "late"            // Time is the p99 of the generator's lateness.
	FindingWatchBroke    FindingKind = "watch-broke"     // Detail is the error.
	FindingEventsMissed  FindingKind = "events-missed"   // Count is of writes.
	FindingEndStateWrong FindingKind = "end-state-wrong" // Count is of keys, and Detail is the first.
	FindingEndStateLost  FindingKind = "end-state-lost"  // Detail is the error.
	FindingMemberLost    FindingKind = "member-lost"     // Subject is its name, and Detail how it ended.
	FindingStoresDiffer  FindingKind = "stores-differ"   // Detail has each member's revision and hash.
)

// The kinds that warn.
const (
	FindingInMemory     FindingKind = "in-memory"     // Subject is "data" or "WAL", and Detail the file system.
	FindingOverlay      FindingKind = "overlay"       // Subject is "data" or "WAL".
	FindingNoSyncs      FindingKind = "no-syncs"      // etcd ran with unsafe-no-fsync.
	FindingSyncsKept    FindingKind = "syncs-kept"    // The logged etcd skipped its syncs, and this one did not.
	FindingEarlyAnswers FindingKind = "early-answers" // Subject is the version, and Detail the first that waits.
	FindingBusyCPU      FindingKind = "busy-cpu"      // Share is of the run.
	FindingLostCompares FindingKind = "lost-compares" // Count is of writes.
	FindingModelled     FindingKind = "modelled"      // Subject is "data" or "WAL", and Detail the limit.
	FindingModelledLoad FindingKind = "modelled-load" // Count is of nodes, and Subject the scenario's source.
	FindingUntimed      FindingKind = "untimed"       // Detail is why the syncs could not be timed.
	FindingSharedDisk   FindingKind = "shared-disk"   // Count is of members, and Subject their device.
)

// The kinds that warn of a run on a Remote.
const (
	FindingInUse              FindingKind = "in-use"               // The cluster held other keys.
	FindingCompactionsLeftOut FindingKind = "compactions-left-out" // Count is of the plan's compactions, and may be 0.
	FindingBootLeftOut        FindingKind = "boot-left-out"        // Count is of the store's keys.
	FindingNoMetrics          FindingKind = "no-metrics"           // Subject is the member, and Detail the error.
	FindingSomeMembers        FindingKind = "some-members"         // Count is of the members that no endpoint names.
	FindingOtherVersion       FindingKind = "other-version"        // Subject is a member, and Detail its version, which is not the first's.
	FindingNotCleaned         FindingKind = "not-cleaned"          // Subject is the command, and Detail the error.
)

// The kinds that say what became of a log's episodes under its logged stalls. Subject is their cause.
const (
	FindingDiskAssumed   FindingKind = "disk-assumed"   // Count is of episodes.
	FindingLeftOut       FindingKind = "left-out"       // Count is of episodes.
	FindingNotRepeated   FindingKind = "not-repeated"   // Count is of episodes that a cluster leaves out too.
	FindingLinksRepeated FindingKind = "links-repeated" // Count is of episodes.
	FindingReadsRepeated FindingKind = "reads-repeated" // Count is of episodes.
	FindingRepeated      FindingKind = "repeated"       // Count is of strikes; the longest took Time, and Logged in the log.
)

// The kinds that say what logged stalls on a cluster assume. Count is of members.
const (
	FindingUnlogged    FindingKind = "unlogged"
	FindingEveryMember FindingKind = "every-member"
)

// Finding is a reason to distrust a run, or something else to know about it.
type Finding struct {
	Kind    FindingKind  `json:"kind"`
	Count   int64        `json:"count,omitempty"`
	Time    units.Millis `json:"time_ms,omitempty"`
	Logged  units.Millis `json:"logged_ms,omitempty"`
	Share   float64      `json:"share,omitempty"`
	Subject string       `json:"subject,omitempty"`
	Detail  string       `json:"detail,omitempty"`
	// sentence stands in for the figures in a run that was stored without findings.
	sentence string
}

// String words the finding for a reader.
func (f Finding) String() string {
	if f.sentence != "" {
		return f.sentence
	}
	switch f.Kind {
	case FindingLate:
		return fmt.Sprintf("the load generator could not keep time: 1 request in 100 left %v late or more (the limit is %v), so the machine was too busy or the speed too high",
			f.Time.Duration().Round(100*time.Microsecond), threshold.Lateness)
	case FindingEventsMissed:
		return fmt.Sprintf("watches missed the events of %d writes", f.Count)
	case FindingEndStateWrong:
		return fmt.Sprintf("the store's end state is wrong in %d keys: %s", f.Count, f.Detail)
	case FindingEndStateLost:
		return "the store's end state could not be read: " + f.Detail
	case FindingMemberLost:
		return f.Subject + " was lost, so the members' stores cannot be shown to agree: " + f.Detail
	case FindingStoresDiffer:
		return "the members' stores do not agree at the end: " + f.Detail
	case FindingSharedDisk:
		return fmt.Sprintf("%d members share %s, so it takes each write %d times and their syncs wait for each other: "+
			"the disk looks slower than it is, and the members more alike; --member-dir gives each its own", f.Count, f.Subject, f.Count)
	case FindingInMemory:
		return fmt.Sprintf("THE %s DIRECTORY IS IN MEMORY (%s): a sync costs nothing there, so this run says nothing about any disk", strings.ToUpper(f.Subject), f.Detail)
	case FindingOverlay:
		return "the " + f.Subject + " directory is on an overlay file system, which is not how etcd is deployed: give a folder on the disk itself"
	case FindingNoSyncs:
		return "unsafe-no-fsync: etcd skips its syncs and loses data in a crash, so this run says nothing about the disk and stalls have next to nothing to hold"
	case FindingSyncsKept:
		return "the logged etcd ran with unsafe-no-fsync, which is not taken from a log; --etcd-flag unsafe-no-fsync=true sets it"
	case FindingEarlyAnswers:
		return "etcd " + f.Subject + " as a lone member answers a write before its WAL sync ends, so its writes look faster than the disk is; " + f.Detail + " and later wait"
	case FindingBusyCPU:
		return fmt.Sprintf("tasks waited for a CPU during %.0f%% of the run, so slow requests may be the CPU's doing and not the disk's", f.Share*100)
	case FindingModelled:
		return "MODELLED: the " + f.Subject + " disk is a model of a throttled volume (" + f.Detail + "), and no real disk was measured in its place"
	case FindingModelledLoad:
		nodes := humanize.Comma(f.Count) + english.PluralWord(int(f.Count), " node", "")
		if f.Subject == scenarios.SourceModel {
			return "MODELLED: the load is a model of the restart of " + nodes + ", and no cluster was seen to send it"
		}
		return "MODELLED: the scenario was resized to " + nodes + ", and no cluster was seen to send that load"
	case FindingUntimed:
		return "sync times are known only from etcd's buckets: " + f.Detail
	case FindingDiskAssumed:
		return fmt.Sprintf("ASSUMED: syncs were held for %s of unknown cause, as if the disk had stalled; the log does not prove that it did", phrase.Counted(f.Count, "episode"))
	case FindingLeftOut:
		return fmt.Sprintf("the replay leaves out %s with the cause %s, which it cannot make happen on one member; no sync was held instead", phrase.Counted(f.Count, "episode"), f.Subject)
	case FindingNotRepeated:
		return fmt.Sprintf("the replay leaves out %s with the cause %s, which it cannot make happen as it was logged; no sync was held instead", phrase.Counted(f.Count, "episode"), f.Subject)
	case FindingLinksRepeated:
		return fmt.Sprintf("links between the members were delayed or cut for %s of the network, and no sync was held instead", phrase.Counted(f.Count, "episode"))
	case FindingUnlogged:
		return fmt.Sprintf("ASSUMED: the disk of %s with no log was healthy, and a logged wait was its own member's doing; give every member's log, in one folder", phrase.Counted(f.Count, "member"))
	case FindingEveryMember:
		return fmt.Sprintf("ASSUMED: the scenario does not say which of several members was struck, so its stalls and pauses strike all %d at once, as on a disk that they share", f.Count)
	case FindingReadsRepeated:
		return fmt.Sprintf("the large reads of %s were sent again, and no sync was held for them", phrase.Counted(f.Count, "episode"))
	case FindingRepeated:
		return fmt.Sprintf("the log's cause %q was repeated on etcd %s, and no sync was held for it; the longest took %s here and %s in the log",
			f.Subject, phrase.Counted(f.Count, "time"), phrase.Time(f.Time), phrase.Time(f.Logged))
	case FindingInUse:
		return "the cluster is in use: its other clients' load is in these times, and in the servers' figures"
	case FindingCompactionsLeftOut:
		const stays = "so what the run wrote takes up space until the cluster itself compacts"
		if f.Count == 0 {
			return "a cluster that already runs is never compacted, " + stays
		}
		return "LEFT OUT: the plan's " + phrase.Counted(f.Count, "compaction") + ": a cluster that already runs is never compacted, " + stays
	case FindingBootLeftOut:
		return "LEFT OUT: etcd's own restart: the store's " + humanize.Comma(f.Count) + " keys were written through the client, on no leases, and the members' caches were warm"
	case FindingNoMetrics:
		return "the servers' figures lack " + f.Subject + ", whose /metrics could not be read: " + f.Detail
	case FindingSomeMembers:
		return "--endpoints leaves out " + phrase.Counted(f.Count, "member") + ", whose figures, quota and store were not looked at"
	case FindingOtherVersion:
		return "the members' versions differ: " + f.Subject + " runs etcd " + f.Detail
	case FindingNotCleaned:
		return "keys or leases of this run may be left on the cluster (" + f.Detail + "); to remove them: " + f.Subject
	case FindingLostCompares:
		return fmt.Sprintf("%d writes lost a compare that the plan had them win", f.Count)
	}
	return f.Detail
}

// Note adds findings to the run, and their words to Invalid or Warnings.
func (r *Run) Note(findings ...Finding) {
	for _, f := range findings {
		r.Findings = append(r.Findings, f)
		switch f.Kind {
		case FindingLate, FindingWatchBroke, FindingEventsMissed, FindingEndStateWrong, FindingEndStateLost, FindingMemberLost, FindingStoresDiffer:
			r.Invalid = append(r.Invalid, f.String())
		default:
			r.Warnings = append(r.Warnings, f.String())
		}
	}
}

// Found reports whether the run has a finding of the given kind.
func (r *Run) Found(kind FindingKind) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Kind == kind })
}

// Void reports whether the run is invalid for any reason but lateness, so that nothing of it stands.
func (r *Run) Void() bool { return len(r.Invalid) > 1 || len(r.Invalid) == 1 && !r.Found(FindingLate) }

// OnlyLate reports whether the generator's lateness is all that makes the run invalid. That
// speaks of the machine and not of etcd, so such a run may be made again.
func (r *Run) OnlyLate() bool { return r.Partial == "" && r.Found(FindingLate) && !r.Void() }

// migrateSentences gives a run that was stored with sentences alone the findings that they stand for.
func (r *Run) migrateSentences() {
	if len(r.Findings) > 0 {
		return
	}
	openings := map[string]FindingKind{
		"the load generator could not keep time": FindingLate, "the watch on ": FindingWatchBroke, "watches missed ": FindingEventsMissed,
		"the store's end state is wrong": FindingEndStateWrong, "the store's end state could not": FindingEndStateLost,
		"THE DATA DIRECTORY": FindingInMemory, "THE WAL DIRECTORY": FindingInMemory, "the data directory": FindingOverlay, "the WAL directory": FindingOverlay,
		"unsafe-no-fsync:": FindingNoSyncs, "the logged etcd ran": FindingSyncsKept, "etcd 3.": FindingEarlyAnswers,
		"tasks waited for a CPU": FindingBusyCPU, "writes lost a compare": FindingLostCompares,
	}
	for _, sentence := range slices.Concat(r.Invalid, r.Warnings) {
		for opening, kind := range openings {
			if strings.HasPrefix(strings.TrimLeft(sentence, "0123456789 "), opening) {
				r.Findings = append(r.Findings, Finding{Kind: kind, sentence: sentence})
			}
		}
	}
}
