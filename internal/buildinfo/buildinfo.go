// Package buildinfo names the build of replay that is running.
package buildinfo

import "runtime/debug"

const module = "github.com/etcdreplay/etcd-replay"

// stamped is set by the Makefile, through the linker.
var stamped string

// Version is the stamped version, else the module's as Go recorded it, else "devel".
func Version() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "devel"
}
