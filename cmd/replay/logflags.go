package main

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// logFlags choose what to take of a log.
type logFlags struct {
	options scenarios.ReadOptions
}

func (f *logFlags) register(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	flags.StringVar(&o.Member, "member", "", "take the member of this `NAME` from a log of several (default: the one with the most slow requests)")
	flags.IntVar(&o.Start, "start", 0, "take the `N`th start from a log of several (default: the one with the most slow requests)")
	flags.StringVar(&o.From, "from", "", "leave out what began before `TIME`: 90s after etcd was ready (or after the log's first line), or a date such as 2026-03-19T13:30:00Z")
	flags.StringVar(&o.To, "to", "", "leave out what began after `TIME`")
	flags.IntVar(&o.Episode, "episode", 0, "take only episode `N` of those that 'replay show' lists, with a lead-in (default for replaying a long log: the worst)")
	flags.Func("store", "take what was in the store from `FILE`: a /metrics page of kube-apiserver or etcd, or an etcd snapshot", f.setStore)
	flags.Func("nodes", "model the cluster at `N` nodes, up to 5000 (default: its own size)", func(text string) (err error) {
		if o.Nodes, err = strconv.Atoi(text); err != nil || o.Nodes == 0 {
			return errors.New("give a whole number of nodes, from 1 to 5000")
		}
		return nil
	})
	flags.StringVar(&o.Kubernetes, "kubernetes", "", "rebuild the load of this Kubernetes `VERSION`, whatever the log suggests")
}

func (f *logFlags) setStore(path string) error {
	if path == "" || f.options.Store != "" {
		return errors.New("name one file; put several /metrics pages into one file or one folder")
	}
	f.options.Store = path
	return nil
}

// orDefault returns the scenarios that were named or, for none, the usual ones. With --store that is
// the one that starts on a filled store.
func (f *logFlags) orDefault(names []string, usual ...string) []string {
	switch {
	case len(names) > 0:
		return names
	case f.options.Store != "":
		return []string{"restart"}
	}
	return usual
}

func (f *logFlags) read(ctx context.Context, con console, paths []string) (*scenarios.Reading, error) {
	reading, err := f.readQuietly(ctx, con, paths)
	if err == nil {
		warn(con, reading)
	}
	return reading, err
}

func (f *logFlags) readQuietly(ctx context.Context, con console, paths []string) (*scenarios.Reading, error) {
	options := f.options
	options.Stdin = con.in
	if err := options.Validate(); err != nil {
		return nil, exitError{exitUsage, err}
	}
	defer collectOften()()
	return promptly(ctx, func() (*scenarios.Reading, error) { return scenarios.Read(ctx, paths, options) })
}

// collectOften holds until it is undone. Nearly all that reading keeps stays live until it has
// been shown or written, so the collector's default of twice the live heap would only double the peak.
func collectOften() (undo func()) {
	usual := debug.SetGCPercent(30)
	return func() { debug.SetGCPercent(usual) }
}

func warn(con console, reading *scenarios.Reading) {
	for _, warning := range reading.Warnings {
		con.notef("warning: %s", warning)
	}
}

func (f *logFlags) load(ctx context.Context, con console, name string) (*scenarios.Scenario, error) {
	f.options.Incident = true
	reading, err := f.read(ctx, con, []string{name})
	if err != nil {
		return nil, err
	}
	if logs := reading.Scenario.Cluster.Logs(); logs > 1 && !f.options.Cluster && !reading.Scenario.Cluster.Pooled {
		con.notef("warning: this replays one member's log on one member; --members logged replays the logs of all %d on a cluster", logs)
	}
	return reading.Scenario, nil
}

// replayOn has logs read as those of a whole cluster, if any of the targets starts one.
func (f *logFlags) replayOn(targets ...replay.Target) {
	for _, t := range targets {
		f.options.Cluster = f.options.Cluster || t.Members > 1 || t.Members == replay.LoggedMembers || len(t.MemberDirs) > 1
	}
}

// loadAll returns a scenario for each name, but only one for the logs of one cluster's members.
func (f *logFlags) loadAll(ctx context.Context, con console, names []string) (all []*scenarios.Scenario, err error) {
	f.options.Incident = true
	// A pipe can be read only once.
	if f.options.Cluster && len(names) > 1 && !slices.ContainsFunc(names, func(name string) bool {
		info, err := os.Stat(name)
		return err != nil || !info.Mode().IsRegular() && !info.IsDir()
	}) {
		// What cannot be read together is read apart, which reports its faults.
		if reading, err := f.readQuietly(ctx, con, names); err == nil && reading.Scenario.Cluster.Logs() == len(names) {
			warn(con, reading)
			return []*scenarios.Scenario{reading.Scenario}, nil
		}
	}
	for _, name := range names {
		scenario, err := f.load(ctx, con, name)
		if err != nil {
			return nil, err
		}
		all = append(all, scenario)
	}
	return all, nil
}
