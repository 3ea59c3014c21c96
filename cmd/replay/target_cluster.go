package main

import (
	"errors"
	"regexp"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

func (f *targetFlags) registerCluster(flags *pflag.FlagSet) {
	flags.Func("members", "start a cluster of `N` members: 3, 5 or 'logged'; a fault's value may then end in @leader, @follower or @all (default: 1)", f.setMembers)
	flags.Func("member-dir", "in place of --dir, the disk of one member, in a fresh folder in `DIR`; once for each, the first leader's first", appendTo(&f.common.MemberDirs))
	flags.Func("peer-delay", "add `DURATION` to each round trip between members, as ping would show it", f.setPeerDelay)
}

func (f *targetFlags) setMembers(value string) (err error) {
	if value == "logged" {
		f.common.Members = replay.LoggedMembers
	} else if f.common.Members, err = strconv.Atoi(value); err != nil || f.common.Members < 1 {
		return errors.New("write 1, 3, 5, 7 or 'logged'")
	}
	return nil
}

func (f *targetFlags) setPeerDelay(value string) error {
	if f.peerDelayed {
		return errors.New("it is given once; to set several delays against each other, use 'replay compare' with --arm 'NAME: FLAGS' for each")
	}
	f.peerDelayed = true
	return onMember(&f.common.On.PeerDelay, setDelay(&f.common.PeerDelay))(value)
}

// memberPattern leaves alone the "@10MB/s" with which a neighbour's size may end.
var memberPattern = regexp.MustCompile(`^(.*)@([a-zA-Z]*|\d)$`)

// cutMember takes off the end of a fault's value that says whom it strikes.
func cutMember(value string) (string, evidence.Who, error) {
	found := memberPattern.FindStringSubmatch(value)
	if found == nil {
		return value, evidence.Everyone, nil
	}
	switch who := evidence.Who(found[2]); {
	case who == "all":
		return found[1], evidence.Everyone, nil
	case who == evidence.Leader || who == evidence.Follower || who.Number() > 0:
		return found[1], who, nil
	}
	return "", "", errors.New("after @ comes leader, follower, all or a member's number")
}

// onMember lets the value of a flag end in whom it strikes.
func onMember(who *evidence.Who, set func(string) error) func(string) error {
	return func(value string) (err error) {
		if value, *who, err = cutMember(value); err != nil {
			return err
		}
		return set(value)
	}
}
