package rebuild

import (
	"strings"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/schedule"
)

// Resources that the code treats specially, as they are spelled below the key prefix.
const (
	resourceCRDs        = "apiextensions.k8s.io/customresourcedefinitions"
	resourceAPIServices = "apiregistration.k8s.io/apiservices"
	resourceEvents      = "events"
	resourceLeases      = "leases"
	resourceMaster      = "masterleases"
	resourceHealth      = "health"
	// resourceOther is for calls without a key, and for keys outside the prefix.
	resourceOther = "other"

	compactionKey = "compact_rev_key"
)

// keyspace is kube-apiserver's key prefix with a closing slash, or empty if there is none.
type keyspace string

func newKeyspace(prefix string) keyspace {
	if prefix == "" {
		return ""
	}
	return keyspace(strings.TrimSuffix(prefix, "/") + "/")
}

// key returns the full key of a path below the prefix.
func (k keyspace) key(path string) string { return string(k) + path }

// split returns a key's resource, such as pods or cilium.io/ciliumnodes, and the rest of it.
func (k keyspace) split(key string) (resource, name string) {
	path, below := strings.CutPrefix(key, string(k))
	if k == "" || !below || path == "" {
		return resourceOther, key
	}
	resource, name, _ = strings.Cut(path, "/")
	if name != "" && (resource == "services" || resource == "ranges" || strings.Contains(resource, ".")) {
		second, rest, _ := strings.Cut(name, "/")
		return path[:len(resource)+1+len(second)], rest
	}
	return resource, name
}

func (k keyspace) resource(key string) string {
	resource, _ := k.split(key)
	return resource
}

// label fills in the fields of r that follow from its shape and key.
func (k keyspace) label(r *schedule.Request) {
	if r.Resource == "" || r.Key != "" {
		r.Resource = k.resource(r.Key)
	}
	reads := r.Op == evidence.OpRange || r.Op == evidence.OpTxn && !r.Writes()
	switch {
	case reads && r.RangeEnd != "":
		r.Class = schedule.ClassList
	case reads:
		r.Class = schedule.ClassGet
	case !r.Writes():
		r.Class = schedule.ClassOther
	case r.Resource == resourceCRDs && !deletes(r):
		r.Class = schedule.ClassCRDPut
	case r.Resource == resourceLeases || r.Resource == resourceMaster:
		r.Class = schedule.ClassLeaseCAS
	default:
		r.Class = schedule.ClassOtherWrite
	}
}

func deletes(r *schedule.Request) bool {
	return r.Op == evidence.OpDelete || r.Op == evidence.OpTxn && r.Verb == evidence.VerbDelete
}

// prefixEnd returns the range end that covers every key that begins with prefix.
func prefixEnd(prefix string) string {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] < 0xff {
			return prefix[:i] + string([]byte{prefix[i] + 1})
		}
	}
	return "\x00"
}

// inRange reports whether key lies in etcd's range [from, end), where "\x00" is no end.
func inRange(key, from, end string) bool {
	return key >= from && (key < end || end == "\x00")
}
