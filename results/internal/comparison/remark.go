package comparison

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/etcdreplay/etcd-replay/results/internal/accept"
	"github.com/etcdreplay/etcd-replay/results/internal/metric"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/stats"
)

// Remark is a reason for the gate, a warning or a note. Its kind says which fields are set.
type Remark struct {
	Kind       Kind   `json:"kind"`
	Case       string `json:"case,omitempty"`
	Arm        string `json:"arm,omitempty"`
	Base       string `json:"base,omitempty"`
	Run        string `json:"run,omitempty"`
	Metric     string `json:"metric,omitempty"`
	Count      int    `json:"count,omitempty"`
	Of         int    `json:"of,omitempty"`
	Detail     string `json:"detail,omitempty"`
	BaseDetail string `json:"base_detail,omitempty"`
	effect     *Effect
}

// Kind is what a remark is about.
type Kind string

// The kinds, which the table below weighs and words.
const (
	GotWorse       Kind = "worse"
	BeyondBound    Kind = "beyond-bound"
	IsAccepted     Kind = "accepted"
	NotNeeded      Kind = "not-needed"
	NotRun         Kind = "not-run"
	NotWeighed     Kind = "not-weighed"
	NoProfile      Kind = "no-profile"
	GotBetter      Kind = "better"
	Unsettled      Kind = "inconclusive"
	EndedEarly     Kind = "ended-early"
	VoidRun        Kind = "void-run"
	VoidAside      Kind = "void-aside"
	FewRounds      Kind = "few-rounds"
	FewRuns        Kind = "few-runs"
	FewOnTime      Kind = "few-on-time"
	FewRequests    Kind = "few-requests"
	Missing        Kind = "missing"
	InMemory       Kind = "in-memory"
	Overlay        Kind = "overlay"
	Modelled       Kind = "modelled"
	ModelledLoad   Kind = "modelled-load"
	NoSyncs        Kind = "no-syncs"
	Repeated       Kind = "repeated"
	NotCounted     Kind = "not-counted"
	Late           Kind = "late"
	BusyCPU        Kind = "busy-cpu"
	LostLease      Kind = "lost-lease"
	SharedDevice   Kind = "shared-device"
	OtherBuild     Kind = "other-build"
	OtherMachine   Kind = "other-machine"
	OneInjector    Kind = "one-injector"
	OneTimed       Kind = "one-timed"
	OtherVersion   Kind = "other-version"
	NoTail         Kind = "no-tail"
	NoWholeRound   Kind = "no-whole-round"
	Resumable      Kind = "resumable"
	Unpaired       Kind = "unpaired"
	OneSideOnly    Kind = "one-side-only"
	OtherDisk      Kind = "other-disk"
	OtherSize      Kind = "other-size"
	NotStarted     Kind = "not-started"
	NoSyncTime     Kind = "no-sync-time"
	LessLoad       Kind = "less-load"
	InUse          Kind = "in-use"
	MembersShare   Kind = "members-share"
	Elections      Kind = "elections"
	NotInterleaved Kind = "not-interleaved"
)

// weight is what a remark does to the gate.
type weight int

const (
	fails weight = iota
	open
	known
	gain
	// A caveat is a warning that changes what the figures are of, and so comes first.
	caveat
	warning
	note
)

const where = "{case}, {arm} against {base}: "

var kinds = map[Kind]struct {
	weight
	words string
}{
	GotWorse:       {fails, where + "{metric} is worse, {change}"},
	BeyondBound:    {fails, where + "{metric} is worse, {change}, beyond the {bound} that is accepted"},
	IsAccepted:     {known, where + "{metric} is {change}, which is accepted up to {bound}: {detail}"},
	NotNeeded:      {note, "{case}: the entry that accepts {bound} in {metric} is no longer needed, as the gate does not fail for {change}."},
	NotRun:         {note, "{case} did not run, so its entry for {metric} is not used."},
	NotWeighed:     {note, "{case} gave no judgement of {metric}, so the entry that accepts a change in it is not used."},
	NoProfile:      {note, "{case}: the profiles for {metric} cannot be read: {detail}."},
	GotBetter:      {gain, where + "{metric} is better, {change}"},
	Unsettled:      {open, where + "{metric} is inconclusive, {change}; more rounds or a quieter machine would settle it"},
	EndedEarly:     {open, "the rounds ended early: {detail}"},
	VoidRun:        {open, "{case}, {arm}: run {count} is invalid: {detail}"},
	VoidAside:      {open, "{run} is in no round, but is invalid, which no other run makes good: {detail}"},
	FewRounds:      {open, where + "too few rounds: {count} valid, and an interval needs {least}"},
	FewRuns:        {open, where + "too few runs: {count} and {of} valid, and an interval needs {least} of each"},
	FewOnTime:      {open, where + "{metric} is unjudged: the load generator was too late for it in all but {count} runs of an arm, and an interval needs {least}"},
	FewRequests:    {open, where + "a run has too few requests for a median latency, which takes 20 writes or 20 reads"},
	Missing:        {open, where + "{metric} is missing in {count} of the {of} runs of {detail}: {why missing}"},
	InMemory:       {caveat, "{arm} is IN MEMORY ({detail}): its syncs cost nothing, so it says nothing of any disk."},
	Overlay:        {caveat, "{arm} is on an overlay file system, not directly on a disk: name a mounted volume with --dir."},
	Modelled:       {caveat, "{arm} is MODELLED ({detail}): its sync times come from those limits, and not from a real disk."},
	ModelledLoad:   {note, "The load of {case} is MODELLED: no cluster was seen to send it."},
	NoSyncs:        {caveat, "{arm} runs with unsafe-no-fsync, and would lose data in a crash."},
	Repeated:       {warning, "{case}, {arm}: {runs were} set aside and made again, because the load generator was late."},
	NotCounted:     {warning, "{case}, {arm}: {count} of {of} runs are invalid or cut short, and do not count: {detail}."},
	Late:           {warning, "{case}, {arm}: the load generator was late in {count} of {of} runs, which count only for the figures that lateness cannot change."},
	BusyCPU:        {warning, "{case}: in most runs, tasks waited for a CPU over a quarter of the time, so slow requests may be the CPU's doing and not the disk's."},
	LostLease:      {warning, "{case}, {arm}: a lease was lost in {count} of {of} runs."},
	SharedDevice:   {warning, "{base} and {arm} share the same device ({detail}), so they are not two disks."},
	OtherBuild:     {warning, "{base} ({base detail}) and {arm} ({detail}) were not built alike, so a difference may come from the build."},
	OtherMachine:   {warning, "{base} and {arm} ran on different CPUs or kernels, so a difference may not be the disk's or etcd's."},
	OneInjector:    {warning, "Only one of {base} and {arm} ran under the stall injector, which adds a little to every sync."},
	OneTimed:       {warning, "Only one of {base} and {arm} had its syncs timed, which adds a little to each."},
	OtherVersion:   {warning, "{base} and {arm} ran different versions of etcd or of replay."},
	NoTail:         {warning, "{case} has too few requests in a run for a p90, so no tail latency is judged."},
	NoWholeRound:   {note, "{case} has no whole round, and is left out."},
	Resumable:      {note, "To finish the rounds, give this folder to 'replay compare --resume'."},
	Unpaired:       {note, "{run} is of a round that was cut short, and does not count. 'replay report' of that folder gives it alone."},
	OneSideOnly:    {note, "{case} ran on one side only, and is left out."},
	OtherDisk:      {note, "{base} and {arm} do not share a disk and its faults, so counts and CPU do not gate them: a slower disk batches more, and would win on those."},
	OtherSize:      {note, "{base} and {arm} differ in their number of members, so counts, CPU and memory do not gate them: each member does every write."},
	NotStarted:     {note, "{arm} is a cluster that already runs, so its times include the way there, and it gets no disk verdict. Its counts, CPU and memory may be others' doing, and are left out."},
	NoSyncTime:     {warning, "{arm} did not give every member's WAL sync time on /metrics in {count} of {of} runs, so sync times are not compared."},
	LessLoad:       {caveat, "{case}, {arm}: {detail} left out on a cluster that already runs, so it had less to do than an etcd that replay starts."},
	InUse:          {caveat, "{arm} holds other keys, so others may have been using it, and a difference may come from their load."},
	MembersShare:   {caveat, "{arm} has {count} members on {detail}, which takes each write {count} times: it looks slower than with a disk for each, which --member-dir gives."},
	Elections:      {warning, "{case}, {arm}: etcd held an election in {count} of {of} runs, and requests waited for it."},
	NotInterleaved: {note, "The runs were not interleaved. The intervals cover the noise within each sitting, but not what changed between the two."},
}

func (r Remark) weight() weight { return kinds[r.Kind].weight }

func (r Remark) String() string {
	why := map[metric.Source]string{
		metric.Client: "that percentile needs 10 requests above it", metric.Server: "etcd gave no such figure", metric.Leases: "no lease was renewed",
	}[metric.Named(r.Metric).Source]
	effect := cmp.Or(r.effect, &Effect{})
	return strings.NewReplacer("{why missing}", why, "{bound}", accept.Bound(cmp.Or(effect.Accepted, &Acceptance{}).Bound),
		"{case}", r.Case, "{arm}", r.Arm, "{base}", r.Base, "{run}", r.Run, "{detail}", r.Detail, "{base detail}", r.BaseDetail,
		"{metric}", metric.Named(r.Metric).Label, "{change}", effect.Describe(), "{least}", strconv.Itoa(stats.MinRuns),
		"{count}", strconv.Itoa(r.Count), "{of}", strconv.Itoa(r.Of), "{runs were}", english.Plural(r.Count, "run was", "runs were"),
	).Replace(kinds[r.Kind].words)
}

func (c *Comparison) remark(when bool, r Remark) {
	if when && !slices.Contains(c.Remarks, r) {
		c.Remarks = append(c.Remarks, r)
	}
}

// word makes the prose.
func (c *Comparison) word() {
	lines, labels := map[weight][]string{}, map[weight][]string{}
	for _, r := range c.Remarks {
		lines[r.weight()] = append(lines[r.weight()], r.String())
		if label := metric.Named(r.Metric).Label; !slices.Contains(labels[r.weight()], label) {
			labels[r.weight()] = append(labels[r.weight()], label)
		}
	}
	c.Reasons, c.Warnings, c.Notes = slices.Concat(lines[fails], lines[open], lines[known], lines[gain]), slices.Concat(lines[caveat], lines[warning]), slices.Concat(c.Set.Notes, lines[note])
	switch {
	case c.Gate == GateFailed:
		c.Headline = "Worse than the base in " + phrase.List(labels[fails]) + "."
	case c.Gate == GateUnjudged:
		c.Headline = "Cannot tell whether anything got worse."
	case len(lines[known]) > 0:
		c.Headline = "No regression but what is accepted, in " + phrase.List(labels[known]) + "."
	case len(labels[gain]) > 0:
		c.Headline = "No regression, and better in " + phrase.List(labels[gain]) + "."
	default:
		c.Headline = "No change in any primary metric, within its tolerance."
	}
	if c.Partial != "" {
		c.Headline = "PARTIAL. " + c.Headline
	}
}
