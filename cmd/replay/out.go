package main

import (
	"os"

	"github.com/spf13/pflag"

	"github.com/etcdreplay/etcd-replay/results"
)

// outFlags say where results go.
type outFlags struct{ dir, parent string }

func (f *outFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.dir, "out", "", "store the results in `DIR`, which must be new or empty (default: a new folder)")
	flags.StringVar(&f.parent, "out-under", ".", "without --out, make the new folder in `DIR`")
}

// create makes the result folder. release undoes that if nothing was stored in it.
func (f *outFlags) create() (dir string, release func(), err error) {
	_, missing := os.Stat(f.dir)
	dir, err = results.NewOutDir(f.dir, f.parent)
	return dir, func() {
		if results.ReleaseOutDir(dir) && missing != nil {
			os.Remove(dir)
		}
	}, err
}

func speedFlag(flags *pflag.FlagSet, speed *results.Speed) {
	if *speed == 0 {
		*speed = 1
	}
	flags.TextVar(speed, "speed", *speed, "divide start times and loop periods by `N`, or 'max' for throughput; only 1 has a baseline and a lease verdict")
}
