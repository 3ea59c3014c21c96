package runpage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/results/internal/verdict"
	"github.com/etcdreplay/etcd-replay/results/report/internal/doc"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

func (s section) tested() {
	s.topic("What was tested")
	s.Add(tested(s.Run))
	if len(s.Stored.Flags) == 0 {
		return
	}
	var fates []string
	for _, fate := range []string{"kept", "translated", "replaced", "dropped", "added"} {
		others := slices.DeleteFunc(slices.Clone(s.Stored.Flags), func(f results.FlagFate) bool { return f.Fate == fate })
		if count := len(s.Stored.Flags) - len(others); count > 0 {
			fates = append(fates, phrase.Count(count)+" "+fate)
		}
	}
	s.Add(doc.Fold{Summary: "etcd's flags: " + phrase.List(fates), Blocks: []doc.Block{flagTable(s.Run)}})
}

func tested(r *summary.Run) doc.Facts {
	return append(doc.Facts{{"Scenario", known(r.Stored.Scenario, source(r.Scenario))}}, Tested(r.Stored)...)
}

// Tested lists what a run was of, and on.
func Tested(run *results.Run) doc.Facts {
	machine := &run.Machine
	facts := doc.Facts{
		{"Run", known(started(run), phrase.Time(run.Elapsed)+" at "+speed(run), "plan "+run.PlanDigest)},
		{"Faults", faults(&run.Faults)},
		{"etcd", known(run.EtcdVersion, run.EtcdBuild, run.EtcdCommit, run.EtcdGoVersion)},
	}
	facts = append(facts, places(run)...)
	// This machine is the servers' too, unless they were the user's own.
	own, memory := [3]string{"Machine", "Kernel", "CPU pressure"}, ""
	if run.Remote != nil {
		own = [3]string{"Load generator's machine", "Load generator's kernel", "Load generator's CPU pressure"}
	}
	if machine.MemoryBytes > 0 {
		memory = phrase.Bytes(machine.MemoryBytes) + " of memory"
	}
	facts = append(facts,
		[2]string{own[0], known(machine.Host, machine.CPU, phrase.Counted(machine.Cores, "core"), memory)},
		[2]string{own[1], known(machine.OS+" "+machine.Kernel, machine.Arch)},
		[2]string{"Load generator", known("replay "+run.ReplayVersion, machine.GoVersion, phrase.Time(run.ClientCPU)+" of CPU time")})
	if late := run.Lateness; run.Speed != results.MaxSpeed && late.Count > 0 {
		var parts []string
		if late.P50 > 0 {
			parts = append(parts, "p50 "+phrase.Time(late.P50))
		}
		if late.P99 > 0 {
			parts = append(parts, "p99 "+phrase.Time(late.P99))
		}
		parts = append(parts, "at most "+phrase.Time(late.Max), "over "+phrase.Counted(late.Count, "request"))
		facts = append(facts, [2]string{"Sent late by", known(parts...)})
	}
	if run.CPUPressure > 0 {
		facts = append(facts, [2]string{own[2], "some task waited for a CPU during " + phrase.Percent(run.CPUPressure) + " of the run"})
	}
	return facts
}

// places says where the members ran.
func places(run *results.Run) (facts doc.Facts) {
	if remote := run.Remote; remote != nil {
		keys, left := "removed at the end", []string{"every compaction (the plan has " + phrase.Count(remote.CompactionsLeftOut) + ")"}
		if !remote.Cleaned {
			keys = "NOT SEEN TO BE REMOVED; this removes them: " + remote.CleanCommand
		}
		if remote.BootLeftOut {
			left = append(left, "etcd's own restart")
		}
		return doc.Facts{
			{"Cluster", known(members(run), "ID "+remote.ClusterID, "at "+phrase.List(remote.Endpoints))},
			{"Keys", "under " + remote.Prefix + ", " + keys},
			{"Left out", phrase.List(append(left, "the scenario's etcd flags"))},
			{"Disks", "not seen"},
		}
	}
	if run.Cluster == nil {
		facts = doc.Facts{{"Disk", disk(&run.Disk)}}
	} else {
		facts = doc.Facts{{"Cluster", members(run) + " on loopback, with peer TLS"}}
		for i, m := range run.Cluster.Members {
			if m.Disk != nil {
				facts = append(facts, [2]string{"Disk of " + run.Cluster.Name(i+1), disk(m.Disk)})
			}
		}
	}
	if who := verdict.Who("of", run.Faults.On.WALDiskLimit); who != "" && !run.Faults.WALDiskLimit.IsZero() {
		return append(facts, [2]string{"WAL disk" + who, "a modelled volume (" + run.Faults.WALDiskLimit.String() + ")"})
	}
	if run.WALDisk != nil {
		facts = append(facts, [2]string{"WAL disk", disk(run.WALDisk)})
	}
	return facts
}

// members is empty for a lone one that the run started.
func members(run *results.Run) string {
	switch {
	case run.Remote != nil:
		return "a running cluster of " + phrase.Count(run.Members)
	case run.Cluster != nil:
		return phrase.Counted(run.Members, "member")
	}
	return ""
}

// sharedDevice is empty unless every member is on the same.
func sharedDevice(run *results.Run) string {
	if run.Cluster != nil && slices.ContainsFunc(run.Cluster.Members, func(m results.Member) bool { return m.Disk == nil || device(m.Disk) != device(&run.Disk) }) {
		return ""
	}
	return device(&run.Disk)
}

// known joins the parts that are not empty.
func known(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func source(s *scenarios.Scenario) string {
	if s.Source == scenarios.SourceDeclared {
		return "declared by hand, so synthetic"
	}
	if s.Source == scenarios.SourceModel {
		return "a modelled restart, from no log"
	}
	text := "from a log of " + s.Source
	if s.Source == scenarios.SourceEtcd && s.EtcdVersion != "" {
		text += " " + s.EtcdVersion
	}
	if s.Nodes > 0 {
		text += ", modelled at " + phrase.Counted(s.Nodes, "node")
	}
	if s.FlagsAssumed {
		text += ", which names no etcd flags, so the usual ones are assumed"
	}
	return text
}

func faults(f *results.Faults) string {
	switch {
	case verdict.Disturbed(f):
		return verdict.Faults(f)
	case f.Injector && !f.Modelled():
		return "none, though syncs went through the stall injector"
	}
	return "none"
}

func started(run *results.Run) string { return run.Started.UTC().Format("2006-01-02 15:04 MST") }

func speed(run *results.Run) string {
	switch run.Speed {
	case 1:
		return "real speed"
	case results.MaxSpeed:
		return "max speed"
	}
	return fmt.Sprintf("%v times real speed", run.Speed)
}

func device(d *results.Disk) string {
	if d.Device == "" || d.Device == d.FileSystem {
		return d.FileSystem
	}
	return d.FileSystem + " on " + d.Device
}

func disk(d *results.Disk) string {
	text := known(d.Dir, device(d))
	if d.MountOptions != "" {
		text += " (" + strings.ReplaceAll(d.MountOptions, ",", ", ") + ")"
	}
	switch {
	case d.InMemory:
		text += "; IN MEMORY"
	case d.Overlay:
		text += "; an overlay, which hides the real device"
	}
	return text
}

func flagTable(r *summary.Run) doc.Table {
	table := doc.Table{Head: []string{"flag", "fate", "etcd was given", "why"}}
	for _, flag := range r.Stored.Flags {
		table.Add(flag.Flag, flag.Fate, flag.Used, flag.Why)
	}
	return table
}
