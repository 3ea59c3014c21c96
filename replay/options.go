package replay

import (
	"time"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// Target is what a plan runs on. The zero value is the embedded etcd on an undisturbed disk,
// under the current folder.
type Target struct {
	// Dir is the disk under test. A fresh folder is made in it, and removed.
	Dir string
	// WALDir puts the WAL on another disk, in the same way.
	WALDir string
	// Etcd is a version, "logged", a binary or a checkout. Empty is the embedded one.
	Etcd string
	// Go builds a version or a checkout: "own" for the Go that it is released with, or a version
	// such as "1.25.3". Empty is the user's, unless the etcd needs a newer one.
	Go string
	// EtcdFlags are NAME=VALUE, and win over the logged ones.
	EtcdFlags []string

	// Remote, if set, is a cluster that already runs. Of the other fields it takes only LeaseTimers,
	// and pays no heed to Injector and UntimedSyncs.
	Remote *Remote `json:",omitempty"`

	// Members is the size of the cluster: 1, 3, 5, 7 or LoggedMembers. 0 is as many as there are
	// MemberDirs, or 1. The first member leads when the clock starts.
	Members int
	// MemberDirs takes the place of Dir, with a disk for each member.
	MemberDirs []string
	// PeerDelay is added to each round trip between members, half of it each way.
	PeerDelay time.Duration
	// On puts PeerDelay, SyncDelay, the limits or the Neighbor on one member only.
	On results.Placement

	// DiskLimit puts a modelled volume in the place of Dir's disk, for etcd and the competing
	// writer alike. The real disk is then never synced, so its own speed plays no part.
	DiskLimit results.DiskLimit
	// WALDiskLimit puts the WAL on a modelled volume of its own.
	WALDiskLimit results.DiskLimit

	// Stalls hold etcd's syncs, at times on the plan's clock.
	Stalls []scenarios.Stall
	// LoggedStalls holds syncs when production's were held, for StallScale times as long.
	// A StallScale of 0 means 1.
	LoggedStalls bool
	StallScale   float64
	// SyncDelay is added to every sync.
	SyncDelay time.Duration
	// Injector passes syncs through the stall injector even if none is to be held, and a
	// cluster's traffic through the relays that delay it, so that this target pays the same
	// overhead as one that it is compared with.
	Injector bool
	// UntimedSyncs leaves etcd to make its own syncs on the real disk. Their CPU time then counts
	// as etcd's, and their lengths are known only from etcd's buckets.
	UntimedSyncs bool
	// Neighbor is the number of bytes that a competing writer unpacks at a time.
	// NeighborRate caps its writes, in bytes a second. 0 is no cap.
	Neighbor, NeighborRate int64

	// LeaseTimers replaces the assumed timers of the holders that it names.
	LeaseTimers map[string]scenarios.Timers
}

// Remote is a cluster that the user runs, and how to reach it. A run keeps to a fresh prefix there,
// never compacts, and removes its keys and leases when it ends.
type Remote struct {
	// Endpoints are http or https URLs, or HOST:PORT. No other address is ever dialled.
	Endpoints []string
	// CACert, Cert and Key are files, as etcdctl takes them. Any of them, SecureTransport or
	// InsecureSkipTLSVerify makes HOST:PORT mean https.
	CACert, Cert, Key                      string
	SecureTransport, InsecureSkipTLSVerify bool
	User, Password                         string `json:"-"`
	// DialTimeout is how long a member may take to answer at first. It is 5 s if 0.
	DialTimeout time.Duration
	// AllowInUse accepts a cluster that holds other keys.
	AllowInUse bool
	// Program stands for "replay" in the command that cleans up after a killed run.
	Program string `json:"-"`
}

// LoggedMembers is the value of a Target's Members that takes their number from the scenario.
const LoggedMembers = -1

// Options say how to run a plan and where to keep the result.
type Options struct {
	Target
	// Out is the run's folder. It is created, and must not exist yet.
	Out string
	// Speed is real speed if 0.
	Speed results.Speed
	// Probe tests the disk with raw writes and syncs before etcd starts.
	Probe bool
	// Profile, if set, has etcd's profiles stored in Out.
	Profile results.Profiling
	// Progress, if set, is called a few times a second, from one goroutine at a time.
	Progress func(Progress)
}

// Progress is how far a run has come.
type Progress struct {
	// Stage says what is going on, such as "starting etcd" or "replaying".
	Stage string
	// Done and Total are in time on the run's clock. Total is 0 if it is not known.
	Done, Total time.Duration
	// Notice, if set, is a line that the user must see and keep.
	Notice string
}
