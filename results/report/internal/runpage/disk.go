package runpage

import (
	"fmt"
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/verdict"
	"github.com/etcdreplay/etcd-replay/results/report/internal/doc"
	"github.com/etcdreplay/etcd-replay/results/report/internal/plots"
)

const listedStalls = 200

func (s section) disk() {
	s.topic("Disk and server")
	if len(s.Timeline.Syncs) > 0 {
		s.figure(plots.Syncs(s.Run), "")
	}
	s.Add(syncTable(s.Run)...)
	run := s.Stored
	if run.Remote != nil && len(s.Syncs) == 0 && !s.FlatOut() {
		s.Add(doc.Text("Nothing is known of the members' syncs."))
	}
	probes := distributionTable("raw write and fdatasync")
	for _, disk := range verdict.Disks(run) {
		if disk.Probe != nil {
			addDistribution(&probes, disk.Dir, *disk.Probe)
		}
	}
	if len(probes.Rows) > 0 {
		s.Add(probes)
	}
	if n := run.Faults.Neighbor; n != nil {
		var busy units.Millis
		for _, burst := range n.Bursts {
			busy += burst.Duration
		}
		beside := ""
		if s.Writing.Member != "" {
			beside = " beside " + s.Writing.Member
		}
		s.Add(doc.Text(fmt.Sprintf("The neighbour%s wrote %s in %s of up to %s, and was busy for %s of the run's %s.", beside,
			phrase.Bytes(n.Written), phrase.Counted(len(n.Bursts), "burst"), phrase.Bytes(n.Size), phrase.Time(busy), phrase.Time(run.Elapsed))))
	}
	if len(run.Faults.Stalls) > 0 {
		s.Add(stallTable(&run.Faults))
	}
	if facts := serverFacts(run); len(facts) > 0 {
		s.Add(facts)
	}
}

func stallTable(faults *results.Faults) doc.Block {
	table := doc.Table{Head: []string{"syncs held on", "from", "for"}}
	for _, stall := range faults.Held[:min(len(faults.Held), listedStalls)] {
		table.Add(verdict.File(stall.File)+verdict.Who("of", stall.On), fmt.Sprintf("%.3f s", stall.T.Float()), phrase.Time(stall.Duration))
	}
	return doc.Fold{
		Summary: fmt.Sprintf("%s asked for, and %s that met a sync", phrase.Counted(len(faults.Stalls), "stall"), phrase.Counted(len(faults.Held), "hold")),
		Blocks:  []doc.Block{table, doc.Note("A hold counts from the first sync that it caught. run.json lists them all.")},
	}
}

func serverFacts(run *results.Run) doc.Facts {
	var facts doc.Facts
	add := func(known bool, name, value string) {
		if known {
			facts = append(facts, [2]string{name, value})
		}
	}
	server := &run.Server
	summed, largest := "", ""
	if c := run.Cluster; c != nil {
		// One that was lost, or whose /metrics could not be read, has no figures.
		seen := len(slices.DeleteFunc(slices.Clone(c.Members), func(m results.Member) bool { return m.Server.Allocations == 0 && m.Server.DBSize == 0 }))
		of := phrase.Counted(seen, "member")
		if seen < run.Members {
			of = phrase.Count(seen) + " of the " + phrase.Counted(run.Members, "member")
		}
		if run.Members > 1 {
			summed, largest = ", summed over "+of, ", the largest of "+of
		}
	}
	add(server.CPU > 0, "etcd's CPU time", phrase.Time(server.CPU)+summed)
	add(server.PeakRSS > 0, "etcd's peak memory", phrase.Bytes(server.PeakRSS)+largest)
	add(server.Allocations > 0, "etcd's allocations", phrase.Count(server.Allocations)+", of "+phrase.Bytes(server.AllocatedBytes)+" in all"+summed)
	add(server.BytesWritten > 0, "Written to disk", phrase.Bytes(server.BytesWritten)+summed)
	add(server.DBSize > 0, "Database size", phrase.Bytes(server.DBSize)+largest)
	add(run.Watches > 0, "Watches", phrase.Count(run.Watches)+", which got "+phrase.Counted(run.WatchEvents, "event"))
	return facts
}
