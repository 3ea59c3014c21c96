package runpage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/machine"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/results/internal/verdict"
	"github.com/etcdreplay/etcd-replay/results/report/internal/doc"
	"github.com/etcdreplay/etcd-replay/results/report/internal/plots"
)

const listedCauses = 20

func (s section) machine() {
	s.topic("Stalls and the machine")
	s.Add(causeTable(s.Run)...)
	s.Add(machineFacts(s.Run))
	if s.Machine.Others != nil {
		s.figure(plots.Traffic(s.Run), "")
	}
	if len(s.Machine.Looks) > 0 {
		s.figure(plots.Pressure(s.Run), "")
	}
}

func causeTable(r *summary.Run) []doc.Block {
	if len(r.Stalls) == 0 {
		return nil
	}
	stalls := slices.Clone(r.Stalls[:min(len(r.Stalls), listedCauses)])
	slices.SortFunc(stalls, func(a, b machine.Stall) int { return cmp.Compare(a.T, b.T) })
	table := doc.Table{Head: []string{"stall at", "came while", "length", "in slow syncs", "others' I/O", "etcd's wait for a CPU"}}
	for _, stall := range stalls {
		others := doc.Absent
		if r.Machine.Others != nil {
			others = phrase.Bytes(stall.OtherBytes)
		}
		table.Add(phrase.Clock(stall.T), verdict.Cause(stall.Cause), phrase.Time(stall.Duration), timeOrAbsent(stall.InSyncs), others, timeOrAbsent(stall.CPUWait))
	}
	note := "A stall lasts while some request or sync is taking over 100 ms. The disk is blamed only if slow syncs fill half of it."
	if r.Stored.Remote != nil {
		note = "A stall lasts while some request is taking over 100 ms. etcd's buckets do not say when a sync was slow, so “syncs were slow” means that some member had one slow enough during the run."
	} else if r.Cluster != nil {
		note += " Those are one member's, and the wait for a CPU is the average member's."
	}
	if all := len(r.Machine.Stalls); all > len(stalls) {
		note += " These are the longest " + phrase.Count(len(stalls)) + " of " + phrase.Count(all) + "."
	}
	return []doc.Block{table, doc.Note(note)}
}

func machineFacts(r *summary.Run) doc.Facts {
	m, about := r.Machine, r.Stored.Surroundings
	if r.Stored.Remote != nil {
		return doc.Facts{{"The members' machines", "not watched"}}
	}
	if about == nil || m.Total.Duration == 0 {
		return doc.Facts{{"Others on the disk", "not measured"}}
	}
	share := func(part float64) string {
		return phrase.Percent(min(part/m.Total.Duration.Float(), 1)) + " of the run"
	}
	facts := doc.Facts{{"Others on the disk", "not measured: no one block device counts this folder's traffic"}}
	if m.Others != nil {
		facts[0][1] = string(m.Disk) + ": at least " + phrase.Bytes(m.OtherBytes) + " of the " + phrase.Bytes(m.Total.DeviceBytes) + " on " + phrase.List(about.Devices)
		facts = append(facts, [2]string{"Device", phrase.Counted(m.Total.DeviceOps, "operation") + ", busy for " + share(m.Total.DeviceBusy.Float())})
	}
	if m.Total.IOPressure > 0 {
		facts = append(facts, [2]string{"I/O pressure", "some task waited for I/O during " + share(m.Total.IOPressure.Float())})
	}
	cpu := verdict.CPUWaits(&m.Total)
	if r.Cluster != nil {
		cpu = "over all " + phrase.Counted(r.Cluster.Size, "member") + ", " + cpu
	}
	return append(facts, [2]string{"CPU", cpu}, [2]string{"cgroup limits", cmp.Or(limits(about), "none seen")})
}

func limits(about *results.Surroundings) string {
	all := slices.Clone(about.IOLimits)
	if about.CPULimit > 0 {
		all = append(all, phrase.Number(about.CPULimit)+" cores")
	}
	if about.MemoryLimit > 0 {
		all = append(all, phrase.Bytes(about.MemoryLimit)+" of memory")
	}
	return strings.Join(all, "; ")
}
