package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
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
	for i, text := range f.spelled {
		arm, err := parseArm(text, common, &f.shared.remote)
		if _, ownWords := errors.AsType[exitError](err); ownWords {
			return nil, exitf(exitUsage, "--arm number %d: %v", i+1, err)
		} else if err != nil && mayHoldSecret(text) {
			return nil, exitf(exitUsage, "--arm number %d is not 'NAME: TARGET FLAGS'; it is not shown, since it may hold a password", i+1)
		} else if err != nil {
			return nil, exitf(exitUsage, "--arm %q: %v", text, err)
		}
		// A lone arm that replaces a flag of the command would leave that flag without a use.
		if len(arms) == 0 && len(f.spelled) == 1 && f.replaces(arm.Target, common) {
			arms = append(arms, bench.Arm{Name: "base", Target: common})
		}
		arms = append(arms, arm)
	}
	if len(arms) == 0 {
		arms = []bench.Arm{{Target: common}}
		if common.Remote != nil {
			arms[0].Name = "remote"
		}
	}
	if !slices.ContainsFunc(arms, func(arm bench.Arm) bool { return arm.Remote != nil }) {
		return arms, f.shared.remote.unused()
	}
	return arms, nil
}

// replaces reports whether an arm has put something else in the place of a flag that the command was given.
func (f *armFlags) replaces(arm, common replay.Target) bool {
	if common.Remote != nil {
		return arm.Remote == nil || !slices.Equal(arm.Remote.Endpoints, common.Remote.Endpoints)
	}
	return common.Dir != "" && arm.Dir != common.Dir || common.WALDir != "" && arm.WALDir != common.WALDir ||
		common.Etcd != "" && arm.Etcd != common.Etcd || common.Go != "" && arm.Go != common.Go ||
		common.Members != 0 && arm.Members != common.Members || len(common.MemberDirs) > 0 && !slices.Equal(arm.MemberDirs, common.MemberDirs) ||
		common.Injector && (arm.SyncDelay != common.SyncDelay || arm.On.SyncDelay != common.On.SyncDelay) ||
		f.shared.peerDelayed && (arm.PeerDelay != common.PeerDelay || arm.On.PeerDelay != common.On.PeerDelay) ||
		!common.DiskLimit.IsZero() && (arm.DiskLimit != common.DiskLimit || arm.On.DiskLimit != common.On.DiskLimit) ||
		!common.WALDiskLimit.IsZero() && (arm.WALDiskLimit != common.WALDiskLimit || arm.On.WALDiskLimit != common.On.WALDiskLimit)
}

// withoutOwnEtcd is a target less what says which etcd to start, and where.
func withoutOwnEtcd(t replay.Target) replay.Target {
	t.Dir, t.WALDir, t.MemberDirs, t.Members, t.Etcd, t.Go = "", "", nil, 0, "", ""
	return t
}

// placeArm decides between a running cluster and an etcd of the arm's own: what the arm says of either replaces what the command says.
func placeArm(common, own replay.Target, shared, given *remoteFlags) (_ replay.Target, err error) {
	merged := remoteFlags{endpoints: given.endpoints, given: maps.Clone(shared.given)}
	if _, ownUser := given.given["user"]; ownUser && strings.Contains(given.given["user"], ":") {
		delete(merged.given, "password")
	}
	maps.Copy(merged.given, given.given)
	switch {
	case given.endpoints != nil:
		common = withoutOwnEtcd(common)
	case common.Remote == nil || !reflect.DeepEqual(own, withoutOwnEtcd(own)):
		common.Remote = nil
		return common, given.unused()
	case len(given.given) == 0:
		return common, nil
	default:
		merged.endpoints = shared.endpoints
	}
	common.Remote, err = merged.cluster()
	return common, err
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
	if common, err = once.local(); err == nil {
		common.Remote, err = once.remote.cluster()
	}
	if err != nil {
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
func parseArm(text string, common replay.Target, shared *remoteFlags) (bench.Arm, error) {
	name, rest, found := strings.Cut(text, ":")
	if name = strings.TrimSpace(name); !found || name == "" || strings.HasPrefix(name, "-") || strings.Contains(name, " --") && mayHoldSecret(text) {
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
	own, err := given.local()
	if err != nil {
		return bench.Arm{}, errors.New("an arm takes each flag once, of --dir, --etcd and --sync-delay")
	}
	if common, err = placeArm(common, own, shared, &given.remote); err != nil {
		return bench.Arm{}, err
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
