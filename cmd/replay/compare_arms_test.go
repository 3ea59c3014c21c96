package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestArms(t *testing.T) {
	// A command line's words are split at "|".
	for line, want := range map[string]string{
		"--dir|a":                                                           "=a,,0s,false,[]",
		"--dir|a|--dir|b|--etcd|3.6":                                        "a=a,3.6,0s,false,[] b=b,3.6,0s,false,[]",
		"--sync-delay|0|--sync-delay|2ms":                                   "sync-delay 0s=,,0s,true,[] sync-delay 2ms=,,2ms,true,[]",
		"--etcd|3.5|--etcd|3.6|--arm|x: --dir d":                            "3.5=,3.5,0s,false,[] 3.6=,3.6,0s,false,[] x=d,,0s,false,[]",
		"--arm|x: --dir 'my disk'/\"it's\"":                                 "x=my disk/it's,,0s,false,[]",
		"--dir|a|--arm|x: --dir b":                                          "base=a,,0s,false,[] x=b,,0s,false,[]",
		"--sync-delay|5ms|--arm|x:|--arm|y: --sync-delay 0":                 "x=,,5ms,true,[] y=,,0s,true,[]",
		"--etcd-flag|a=1|--arm|x: --etcd-flag b=2|--arm|y: --etcd-flag c=3": "x=,,0s,false,[a=1 b=2] y=,,0s,false,[a=1 c=3]",
		"--dir|a|--dir|b|--etcd|3.5|--etcd|3.6":                             "repeat only one",
		"--arm|--stall 1s+1s:wal":                                           "begins with a name",
		"--arm|x: --rounds 3":                                               "unknown flag",
		"--arm|x: gateway-crds":                                             "not a target flag",
		"--arm|x: --dir 'a":                                                 "quote is not closed",
		"--arm|x: --dir a --dir b":                                          "takes each flag once",
	} {
		var f armFlags
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		f.register(flags)
		if err := flags.Parse(strings.Split(line, "|")); err != nil {
			t.Fatal(err)
		}
		arms, err := f.arms()
		var got []string
		for _, a := range arms {
			got = append(got, fmt.Sprintf("%s=%s,%s,%v,%v,%v", a.Name, a.Dir, a.Etcd, a.SyncDelay, a.Injector, a.EtcdFlags))
		}
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && strings.Join(got, " ") != want {
			t.Errorf("%s: %q, error %v, want %q", line, got, err, want)
		}
	}
}

func TestAnArmReplacesOnlyTheDiskLimitThatItGives(t *testing.T) {
	var f armFlags
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.register(flags)
	if err := flags.Parse([]string{"--disk-limit=iops=60", "--wal-disk-limit=iops=70", "--arm=x: --disk-limit aws-gp3"}); err != nil {
		t.Fatal(err)
	}
	arms, err := f.arms()
	var got []string
	for _, a := range arms {
		got = append(got, fmt.Sprint(a.Name, " ", a.DiskLimit, " ", a.WALDiskLimit))
	}
	if err != nil || strings.Join(got, "; ") != "base iops=60 iops=70; x aws-gp3 iops=70" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFaultsNameWhomTheyStrike(t *testing.T) {
	for line, want := range map[string]string{
		"--members=3|--stall=1s+2s:wal@leader|--stall=3s+1s@all":                   `3 [] 0s {    } [{1s 2s wal leader} {3s 1s  }] 0`,
		"--members=logged|--sync-delay=5ms@follower|--neighbor=1MB@1MB/s@2":        `-1 [] 0s {follower   2 } [] 1000000`,
		"--neighbor=1MB@1MB/s|--disk-limit=iops=9@leader|--peer-delay=9ms@3":       `0 [] 9ms { leader   3} [] 1000000`,
		"--dir=a|--sync-delay=1ms@leader|--arm=x: --sync-delay 2ms --member-dir b": `0 [b] 0s {    } [] 0`,
		"--stall=1s+1s@boss":                "after @ comes leader",
		"--members=0":                       "write 1, 3, 5",
		"--peer-delay=1ms|--peer-delay=2ms": "it is given once",
	} {
		var f armFlags
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		f.register(flags)
		got := fmt.Sprint(flags.Parse(strings.Split(line, "|")))
		if arms, err := f.arms(); got == "<nil>" && err == nil {
			a := arms[len(arms)-1]
			var stalls []string
			for _, s := range a.Stalls {
				stalls = append(stalls, fmt.Sprintf("{%v %v %s %s}", s.T.Duration(), s.Duration.Duration(), s.File, s.On))
			}
			got = fmt.Sprint(a.Members, a.MemberDirs, a.PeerDelay, a.On, stalls, a.NeighborRate)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}
