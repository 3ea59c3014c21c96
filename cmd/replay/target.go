package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// targetFlags are the flags that say what a plan runs on.
type targetFlags struct {
	// Repeating one of these three makes the arms of a comparison.
	dirs, etcds []string
	syncDelays  []syncDelay

	common      replay.Target
	peerDelayed bool
	remote      remoteFlags
}

// syncDelay is one value of --sync-delay.
type syncDelay struct {
	length time.Duration
	on     evidence.Who
}

// putOn gives a target the delay. Any, even 0, turns the injector on.
func (d syncDelay) putOn(target *replay.Target) {
	target.SyncDelay, target.On.SyncDelay, target.Injector = d.length, d.on, true
}

func (f *targetFlags) register(flags *pflag.FlagSet) {
	flags.Func("dir", "the disk under test: a fresh folder is made in `DIR`, and removed (default: the current folder)", appendTo(&f.dirs))
	f.registerCluster(flags)
	flags.StringVar(&f.common.WALDir, "wal-dir", "", "keep the WAL on another disk, in a fresh folder in `DIR`")
	flags.Func("disk-limit", "model a throttled volume in place of the disk: `LIMIT` is iops=N,bandwidth=SIZE[,burst=N/DURATION], or a preset such as aws-gp3", onMember(&f.common.On.DiskLimit, setDiskLimit(&f.common.DiskLimit)))
	flags.Func("wal-disk-limit", "keep the WAL on a modelled volume of its own, with this `LIMIT`", onMember(&f.common.On.WALDiskLimit, setDiskLimit(&f.common.WALDiskLimit)))
	flags.Func("etcd", "the etcd to run: a `VERSION` from 3.4 to 3.7, 'logged', a binary or a checkout (default: the embedded "+replay.EmbeddedVersion()+")", appendTo(&f.etcds))
	flags.StringVar(&f.common.Go, "go", "", "build etcd with this `VERSION` of Go, or with 'own', the one that each etcd is released with (default: one Go for all, yours if it will do)")
	flags.Func("etcd-flag", "give etcd the flag `NAME=VALUE`; repeatable", appendTo(&f.common.EtcdFlags))
	flags.Func("stalls", "with '`logged`', hold syncs when production's were held", f.setStalls)
	flags.Func("stall-scale", "make the logged stalls `X` times as long", f.setStallScale)
	flags.Func("stall", "hold syncs, as `AT+LENGTH[:wal|db][@leader|@follower|@all]`, for example 20s+12s; repeatable", f.addStall)
	flags.Func("sync-delay", "add `DURATION` to every sync, for example 10ms", f.addSyncDelay)
	flags.Func("neighbor", "run the competing writer on the same disk, unpacking `SIZE` at a time, for example 512MB, or 512MB@10MB/s with its writes capped", onMember(&f.common.On.Neighbor, f.setNeighbor))
	flags.Func("lease-timers", "a leader's timers, as `NAME=LEASE/DEADLINE/RETRY`, for example kube-vip=5/3/1; repeatable", f.addLeaseTimers)
	f.remote.register(flags)
}

// single is the target of a command that has only one.
func (f *targetFlags) single() (replay.Target, error) {
	target, err := f.local()
	if err != nil {
		return target, err
	}
	if target.Remote, err = f.remote.cluster(); err == nil && target.Remote == nil {
		err = f.remote.unused()
	}
	return target, err
}

// local is single without the flags of a cluster that already runs.
func (f *targetFlags) local() (replay.Target, error) {
	if max(len(f.dirs), len(f.etcds), len(f.syncDelays)) > 1 {
		return replay.Target{}, exitf(exitUsage, "--dir, --etcd and --sync-delay are given once here; to set several against each other, use 'replay compare'")
	}
	target := f.common
	target.Dir, target.Etcd = strings.Join(f.dirs, ""), strings.Join(f.etcds, "")
	for _, delay := range f.syncDelays {
		delay.putOn(&target)
	}
	return target, nil
}

func appendTo(list *[]string) func(string) error {
	return func(value string) error {
		if value == "" {
			return errors.New("it is empty")
		}
		*list = append(*list, value)
		return nil
	}
}

func setDiskLimit(limit *results.DiskLimit) func(string) error {
	return func(value string) (err error) {
		if !limit.IsZero() {
			return errors.New("it is given once; to set several limits against each other, use 'replay compare' with --arm 'NAME: FLAGS' for each")
		}
		*limit, err = results.ParseDiskLimit(value)
		return err
	}
}

func (f *targetFlags) setStalls(value string) error {
	if value != "logged" {
		return errors.New("the only value is 'logged'; a stall of your own is --stall AT+LENGTH")
	}
	f.common.LoggedStalls = true
	return nil
}

func (f *targetFlags) setStallScale(value string) error {
	scale, err := strconv.ParseFloat(value, 64)
	if err != nil || math.IsNaN(scale) || scale <= 0 || scale > 1000 {
		return errors.New("a scale is a number above 0, up to 1000")
	}
	f.common.StallScale = scale
	return nil
}

func (f *targetFlags) addStall(value string) error {
	value, on, err := cutMember(value)
	if err != nil {
		return err
	}
	times, file, named := strings.Cut(value, ":")
	if named && file != string(scenarios.FileWAL) && file != string(scenarios.FileDB) {
		return errors.New("the file is wal or db; leave it out to hold both")
	}
	atText, lengthText, _ := strings.Cut(times, "+")
	at, atErr := time.ParseDuration(atText)
	length, lengthErr := time.ParseDuration(lengthText)
	if atErr != nil || lengthErr != nil || at < 0 || length <= 0 {
		return errors.New("write AT+LENGTH with units, for example 20s+12s or 5s+300ms:wal")
	}
	f.common.Stalls = append(f.common.Stalls, scenarios.Stall{T: units.Seconds(at), Duration: units.Millis(length), File: scenarios.File(file), On: on})
	return nil
}

func (f *targetFlags) addSyncDelay(value string) error {
	var delay syncDelay
	err := onMember(&delay.on, setDelay(&delay.length))(value)
	f.syncDelays = append(f.syncDelays, delay)
	return err
}

func setDelay(delay *time.Duration) func(string) error {
	return func(value string) (err error) {
		if *delay, err = time.ParseDuration(value); err != nil || *delay < 0 {
			return errors.New("write a duration with its unit, for example 10ms")
		}
		return nil
	}
}

func (f *targetFlags) setNeighbor(value string) error {
	sizeText, rateText, capped := strings.Cut(value, "@")
	size, err := humanize.ParseBytes(sizeText)
	if err != nil || size < 1e6 || size > math.MaxInt64 {
		return errors.New("write a size of 1MB or more with its unit, for example 512MB or 2GiB")
	}
	rate, err := humanize.ParseBytes(strings.TrimSuffix(rateText, "/s"))
	if capped && (err != nil || rate < 1e5 || rate > math.MaxInt64) {
		return errors.New("write a rate of 100kB/s or more with its unit, for example 512MB@10MB/s")
	}
	f.common.Neighbor, f.common.NeighborRate = int64(size), int64(rate)
	return nil
}

func (f *targetFlags) addLeaseTimers(value string) error {
	name, list, _ := strings.Cut(value, "=")
	parts := strings.Split(list, "/")
	if name == "" || len(parts) != 3 {
		return errors.New("write NAME=LEASE/DEADLINE/RETRY, for example kube-scheduler=15/10/2")
	}
	var timers scenarios.Timers
	for i, timer := range []*time.Duration{&timers.Lease, &timers.Deadline, &timers.Retry} {
		text := parts[i]
		if strings.Trim(text, "0123456789.") == "" {
			text += "s"
		}
		var err error
		if *timer, err = time.ParseDuration(text); err != nil {
			return fmt.Errorf("%q is neither a number of seconds nor a duration", parts[i])
		}
	}
	if f.common.LeaseTimers == nil {
		f.common.LeaseTimers = map[string]scenarios.Timers{}
	}
	f.common.LeaseTimers[name] = timers
	return nil
}

// runError gives options that do not fit the scenario the exit code of wrong usage.
func runError(err error) error {
	if errors.Is(err, replay.ErrUsage) {
		return exitError{exitUsage, err}
	}
	return err
}
