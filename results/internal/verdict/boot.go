package verdict

import (
	"fmt"
	"strings"
	"time"

	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
)

// sayBoot gives the three figures of a restart: etcd's own start, the first lists and the memory.
func (v *Verdict) sayBoot(r *summary.Run) {
	if r.Boot == nil {
		return
	}
	run, boot := r.Stored, r.Stored.Boot
	who, wait := "etcd was", "its random wait to elect itself"
	if run.Members > 1 {
		who, wait = fmt.Sprintf("all %d members were", run.Members), "their random wait to elect a leader"
	}
	text := fmt.Sprintf("After %s, %s ready in %s", Stop(boot.Killed), who, phrase.Time(run.BootTime))
	if run.Store != nil {
		text += fmt.Sprintf(" on %s and %s", phrase.Counted(run.Store.Keys, "key"), phrase.Bytes(run.Store.Bytes))
	}
	if boot.ElectionWait > 0 {
		text += fmt.Sprintf(", of which %s was %s", phrase.Time(boot.ElectionWait), wait)
	}
	if logged := r.Boot.Ready().Production; logged > 0 {
		text += "; in production it took " + phrase.Time(logged)
		if store := r.Scenario.Store; store != nil && store.Bytes > 0 {
			text += " on " + phrase.Bytes(store.Bytes)
		}
	}
	v.say("%s.", text)
	if boot.PeerCheck.Duration() > 5*time.Second { // the least of those time-outs
		v.say("%s of that start went to the initial corruption check, in which members that start at the same moment wait for each other until a time-out.", phrase.Time(boot.PeerCheck))
	}
	if caveat := BootCaveat(r); caveat != "" {
		v.say("%s", caveat)
	}

	var parts []string
	switch {
	case boot.FirstLists == 0:
	case boot.ListsServed == 0:
		parts = append(parts, "not every first list was served")
	case run.Speed == 1:
		parts = append(parts, fmt.Sprintf("the last first list was served %s%s after etcd was ready", atMost(r), phrase.Time(boot.ListsServed)))
	default:
		parts = append(parts, fmt.Sprintf("at this speed the last first list was served %s%s after etcd was ready", atMost(r), phrase.Time(boot.ListsServed)))
	}
	if run.Server.PeakRSS > 0 && r.Cluster != nil {
		parts = append(parts, "the largest member's memory peaked at "+phrase.Bytes(run.Server.PeakRSS))
	} else if run.Server.PeakRSS > 0 {
		parts = append(parts, "etcd's memory peaked at "+phrase.Bytes(run.Server.PeakRSS))
	}
	if len(parts) > 0 {
		v.say("%s", Sentence(strings.Join(parts, ", and ")))
	}
}

// Stop names how the etcd before a restart had ended.
func Stop(killed bool) string {
	if killed {
		return "a kill"
	}
	return "a clean stop"
}

// BootCaveat says why a start does not show the disk's speed, if it does not.
func BootCaveat(r *summary.Run) string {
	switch boot := r.Stored.Boot; {
	case r.Boot.LeastReadTime > 0:
		return fmt.Sprintf("That start read its files from memory, as the model has no reads; the volume's bandwidth would add at least %s.", phrase.Time(r.Boot.LeastReadTime))
	case r.Stored.Faults.Modelled():
		return "That start read its files from memory, as the model has no reads; on the volume it takes longer."
	case !boot.Cold():
		return fmt.Sprintf("Only %s of its %s of files were seen to come from the disk, so a start after a reboot can take longer.", phrase.Bytes(boot.ReadBytes), phrase.Bytes(boot.FileBytes))
	}
	return ""
}
