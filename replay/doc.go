// Package replay does one run: it starts an etcd, disturbs its disk, sends a plan on time and
// collects the samples.
//
// etcd runs in a child process, which is the calling program run again: this package's init
// turns it into the server. Any program or test that imports the package works unchanged.
package replay
