package bench

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// Series runs each plan once, in order, each in its own folder under opts.Out. It stops at the
// first that cannot run to its end, and returns what was measured until then with the error.
// progress may be nil.
func Series(ctx context.Context, plans []*scenarios.Plan, opts replay.Options, progress func(label string, p replay.Progress)) ([]*results.Run, error) {
	reporter := func(i int) func(replay.Progress) {
		if progress == nil {
			return nil
		}
		label := plans[i].Scenario.Name
		if len(plans) > 1 {
			label += fmt.Sprintf(" (%d of %d)", i+1, len(plans))
		}
		return func(p replay.Progress) { progress(label, p) }
	}
	for i, plan := range plans {
		if err := replay.Prepare(ctx, plan, opts.Target, reporter(i)); err != nil {
			return nil, err
		}
	}
	var runs []*results.Run
	taken := map[string]bool{"plots": true}
	for i, plan := range plans {
		one := opts
		one.Out, one.Progress = filepath.Join(opts.Out, folderFor(plan.Scenario.Name, taken)), reporter(i)
		run, err := replay.Run(ctx, plan, one)
		if run != nil {
			runs = append(runs, run)
		}
		if err != nil {
			return runs, err
		}
	}
	return runs, nil
}

var unfitForFolder = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// folderFor makes a folder name of a scenario's name, which a scenario file can set to anything.
func folderFor(name string, taken map[string]bool) string {
	stem := unfitForFolder.ReplaceAllString(name, "_")
	stem = stem[:min(len(stem), 80)]
	folder := stem
	for n := 2; folder == "" || taken[folder]; n++ {
		folder = fmt.Sprintf("%s_%d", stem, n)
	}
	taken[folder] = true
	return folder
}
