package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/etcdreplay/etcd-replay/internal/profiles"
	"github.com/etcdreplay/etcd-replay/internal/slug"
	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/gate"
)

const (
	profilesDir = "profiles"
	// timeRuns is how many runs a profile of time sums. CPU is sampled 100 times a second, so
	// one short run has too few samples. For memory one is enough.
	timeRuns = 3
)

// profile makes extra runs of each case that is worse, unless the arms ran one etcd alike and so no
// function is to blame. The rounds are whole by now, so only an interrupt is an error.
func (t *contest) profile(ctx context.Context) error {
	worse, err := gate.Worse(t.Out)
	if err != nil {
		return err
	}
	for index, c := range t.Cases {
		needs := make([][]results.Profiling, len(t.Arms))
		for _, r := range worse {
			i := slices.IndexFunc(t.Arms, func(a Arm) bool { return a.Name == r.Arm })
			if r.Case != c.Name || r.Metric.Profile == "" || !profilesTell(t.Arms[0], t.Arms[i]) {
				continue
			}
			needs[0], needs[i] = append(needs[0], r.Metric.Profile), append(needs[i], r.Metric.Profile)
		}
		for i, kinds := range needs {
			arm, recorded := t.Arms[i], &t.record.Cases[index].Arms[i]
			if len(kinds) == 0 || recorded.Profiles != "" {
				continue
			}
			folder := path.Join(profilesDir, fmt.Sprintf("%d-%s", index+1, slug.Of(c.Name)), fmt.Sprintf("%d-%s", i+1, slug.Of(arm.Name)))
			label := fmt.Sprintf("%s is worse, so profiling %s", c.Name, arm.Name)
			slices.Sort(kinds)
			err := takeProfiles(ctx, c, arm, filepath.Join(t.Out, folder), t.progressOf(label), slices.Compact(kinds)...)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			} else if err != nil {
				t.say(fmt.Sprintf("%s could not be profiled on %s: %v", arm.Name, c.Name, err))
			} else {
				recorded.Profiles = folder
			}
			if err := t.record.Save(t.Out); err != nil {
				return err
			}
		}
	}
	return nil
}

// profilesTell reports whether two arms can be profiled, and a function could be why they differ.
func profilesTell(a, b Arm) bool {
	size := func(arm Arm) int { return cmp.Or(arm.Members, len(arm.MemberDirs), 1) }
	sameEtcd := a.Etcd == b.Etcd && a.Go == b.Go && slices.Equal(a.EtcdFlags, b.EtcdFlags)
	return a.Remote == nil && b.Remote == nil && size(a) == size(b) && !sameEtcd
}

// takeProfiles leaves in dir the profiles of runs that count for nothing, and nothing else of those.
func takeProfiles(ctx context.Context, c Case, arm Arm, dir string, progress func(replay.Progress), kinds ...results.Profiling) error {
	taken := map[string][]*profile.Profile{}
	out := filepath.Join(dir, "run")
	once := func(kind results.Profiling) (err error) {
		// A kill may have left an earlier one.
		if err := os.RemoveAll(out); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(out)) }()
		if _, err := replay.Run(ctx, c.Plan, replay.Options{Target: c.target(arm), Out: out, Speed: c.Speed, Profile: kind, Progress: progress}); err != nil {
			return err
		}
		entries, err := os.ReadDir(out)
		for _, entry := range entries {
			if name := entry.Name(); err == nil && filepath.Ext(name) == ".pprof" {
				var p *profile.Profile
				p, err = profiles.Read(filepath.Join(out, name))
				taken[name] = append(taken[name], p)
			}
		}
		return err
	}
	for _, kind := range kinds {
		for range map[results.Profiling]int{results.ProfileTime: timeRuns, results.ProfileMemory: 1}[kind] {
			if err := once(kind); err != nil {
				return err
			}
		}
	}
	for name, parts := range taken {
		if err := profiles.Write(filepath.Join(dir, name), parts...); err != nil {
			return err
		}
	}
	return nil
}
