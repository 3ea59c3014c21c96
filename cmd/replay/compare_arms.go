package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/etcdreplay/etcd-replay/bench"
	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// armFlags turns the target flags and --arm into the arms of a comparison.
type armFlags struct {
	shared  targetFlags
	spelled []string
}

func (f *armFlags) register(flags *pflag.FlagSet) {
	f.shared.register(flags)
	flags.StringArrayVar(&f.spelled, "arm", nil, "an arm as `'NAME: TARGET FLAGS'`, on top of the flags that are given once; repeatable")
}

func (f *armFlags) arms() ([]bench.Arm, error) {
	arms, common, err := f.repeated()
	if err != nil {
		return nil, err
	}
	for _, text := range f.spelled {
		arm, err := parseArm(text, common)
		if err != nil {
			return nil, exitf(exitUsage, "--arm %q: %v", text, err)
		}
		// A lone arm that replaces a flag of the command would leave that flag without a use.
		replaces := common.Dir != "" && arm.Dir != common.Dir || common.Etcd != "" && arm.Etcd != common.Etcd ||
			common.Go != "" && arm.Go != common.Go || common.Injector && arm.SyncDelay != common.SyncDelay ||
			!common.DiskLimit.IsZero() && arm.DiskLimit != common.DiskLimit || !common.WALDiskLimit.IsZero() && arm.WALDiskLimit != common.WALDiskLimit
		if len(arms) == 0 && len(f.spelled) == 1 && replaces {
			arms = append(arms, bench.Arm{Name: "base", Target: common})
		}
		arms = append(arms, arm)
	}
	if len(arms) == 0 {
		arms = []bench.Arm{{Target: common}}
	}
	return arms, nil
}

// repeated returns the arms that a repeated flag makes, and the target of the flags given once.
func (f *armFlags) repeated() (arms []bench.Arm, common replay.Target, err error) {
	once, kinds := f.shared, 0
	if len(once.dirs) > 1 {
		once.dirs, kinds = nil, kinds+1
	}
	if len(once.etcds) > 1 {
		once.etcds, kinds = nil, kinds+1
	}
	if len(once.syncDelays) > 1 {
		once.syncDelays, kinds = nil, kinds+1
	}
	if kinds > 1 {
		return nil, common, exitf(exitUsage, "repeat only one of --dir, --etcd and --sync-delay: for arms that differ in more, use --arm 'NAME: FLAGS'")
	}
	if common, err = once.single(); err != nil {
		return nil, common, err
	}
	for _, dir := range f.shared.dirs[len(once.dirs):] {
		arms = append(arms, bench.Arm{Name: dir, Target: common})
		arms[len(arms)-1].Dir = dir
	}
	for _, etcd := range f.shared.etcds[len(once.etcds):] {
		arms = append(arms, bench.Arm{Name: etcd, Target: common})
		arms[len(arms)-1].Etcd = etcd
	}
	for _, delay := range f.shared.syncDelays[len(once.syncDelays):] {
		arm := bench.Arm{Name: fmt.Sprintf("sync-delay %v%s", delay.length, delay.on.Suffix()), Target: common}
		delay.putOn(&arm.Target)
		arms = append(arms, arm)
	}
	return arms, common, nil
}

// parseArm reads 'NAME: TARGET FLAGS'. Flags that can be repeated add to those of common, and
// the others replace them.
func parseArm(text string, common replay.Target) (bench.Arm, error) {
	name, rest, found := strings.Cut(text, ":")
	if name = strings.TrimSpace(name); !found || name == "" || strings.HasPrefix(name, "-") {
		return bench.Arm{}, errors.New("an arm begins with a name and a colon, as in 'slow: --sync-delay 2ms'")
	}
	words, err := splitWords(rest)
	if err != nil {
		return bench.Arm{}, err
	}
	var given targetFlags
	flags := pflag.NewFlagSet(name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	given.register(flags)
	if err := flags.Parse(words); err != nil {
		return bench.Arm{}, err
	}
	if flags.NArg() > 0 {
		return bench.Arm{}, fmt.Errorf("%q is not a target flag", flags.Arg(0))
	}
	own, err := given.single()
	if err != nil {
		return bench.Arm{}, errors.New("an arm takes each flag once, of --dir, --etcd and --sync-delay")
	}
	arm := bench.Arm{Name: name, Target: common}
	arm.WALDir, arm.Etcd, arm.Go = cmp.Or(own.WALDir, arm.WALDir), cmp.Or(own.Etcd, arm.Etcd), cmp.Or(own.Go, arm.Go)
	arm.Members = cmp.Or(own.Members, arm.Members)
	if flags.Changed("dir") || flags.Changed("member-dir") {
		arm.Dir, arm.MemberDirs = own.Dir, own.MemberDirs
	}
	if flags.Changed("disk-limit") {
		arm.DiskLimit, arm.On.DiskLimit = own.DiskLimit, own.On.DiskLimit
	}
	if flags.Changed("wal-disk-limit") {
		arm.WALDiskLimit, arm.On.WALDiskLimit = own.WALDiskLimit, own.On.WALDiskLimit
	}
	if flags.Changed("peer-delay") {
		arm.PeerDelay, arm.On.PeerDelay = own.PeerDelay, own.On.PeerDelay
	}
	arm.EtcdFlags, arm.Stalls = slices.Concat(arm.EtcdFlags, own.EtcdFlags), slices.Concat(arm.Stalls, own.Stalls)
	arm.LoggedStalls, arm.StallScale = arm.LoggedStalls || own.LoggedStalls, cmp.Or(own.StallScale, arm.StallScale)
	if flags.Changed("sync-delay") {
		given.syncDelays[0].putOn(&arm.Target)
	}
	if flags.Changed("neighbor") {
		arm.Neighbor, arm.NeighborRate, arm.On.Neighbor = own.Neighbor, own.NeighborRate, own.On.Neighbor
	}
	if len(own.LeaseTimers) > 0 {
		arm.LeaseTimers = map[string]scenarios.Timers{}
		maps.Copy(arm.LeaseTimers, common.LeaseTimers)
		maps.Copy(arm.LeaseTimers, own.LeaseTimers)
	}
	return arm, nil
}

var (
	wordPattern   = regexp.MustCompile(`(?:[^\s'"]|'[^']*'|"[^"]*")+`)
	quotedPattern = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
)

// splitWords splits at spaces outside quotes. It expands nothing.
func splitWords(text string) ([]string, error) {
	if strings.TrimSpace(wordPattern.ReplaceAllString(text, "")) != "" {
		return nil, errors.New("a quote is not closed")
	}
	words := wordPattern.FindAllString(text, -1)
	for i, word := range words {
		words[i] = quotedPattern.ReplaceAllString(word, "$1$2")
	}
	return words, nil
}
