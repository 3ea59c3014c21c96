package flags

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const experimental = "experimental-"

// allowed reports whether a log may set the flag at all, and whether it may set this value.
// The ranges are wide enough for real clusters, and keep out values with which etcd would
// not start, would spin, or would refuse an ordinary load.
func allowed(name, value string) (known, ok bool) {
	if _, isGate := gateOf(name); isGate {
		return true, isBool(value)
	}
	switch name {
	case "heartbeat-interval":
		return true, between(value, 1, 10_000)
	case "election-timeout":
		return true, between(value, 10, 50_000)
	case "snapshot-count":
		return true, between(value, 10, 1e9)
	case "snapshot-catchup-entries", "max-wals", "max-snapshots", "backend-batch-limit", "compaction-batch-limit":
		return true, between(value, 0, 1e9)
	case "quota-backend-bytes":
		return true, value == "0" || between(value, 16<<20, 1<<38)
	case "max-request-bytes":
		return true, between(value, 256<<10, 1<<30)
	case "max-txn-ops":
		return true, between(value, 2, 1e6)
	case "max-concurrent-streams":
		return true, between(value, 16, 1<<32-1)
	case "backend-batch-interval", "compaction-sleep-interval", "warning-apply-duration", "warning-unary-request-duration":
		return true, zeroOrBetween(value, time.Millisecond, time.Hour)
	case "watch-progress-notify-interval", "corrupt-check-time", "compact-hash-check-time",
		"grpc-keepalive-min-time", "grpc-keepalive-interval", "grpc-keepalive-timeout":
		return true, zeroOrBetween(value, 100*time.Millisecond, 1000*time.Hour)
	case "auto-compaction-retention":
		return true, between(value, 0, 1e6) || zeroOrBetween(value, time.Second, 10_000*time.Hour)
	case "auto-compaction-mode":
		return true, value == "periodic" || value == "revision"
	case "backend-bbolt-freelist-type":
		return true, value == "map" || value == "array"
	case "metrics":
		return true, value == "basic" || value == "extensive"
	case "tls-min-version":
		return true, value == "" || value == "TLS1.2" || value == "TLS1.3"
	case "pre-vote", "initial-election-tick-advance", "enable-grpc-gateway", "strict-reconfig-check":
		return true, isBool(value)
	}
	return false, false
}

// gates pairs each flag that became a feature gate in 3.6 with its gate.
func gates() [][2]string {
	return [][2]string{
		{"initial-corrupt-check", "InitialCorruptCheck"},
		{"compact-hash-check-enabled", "CompactHashCheck"},
		{"txn-mode-write-with-shared-buffer", "TxnModeWriteWithSharedBuffer"},
		{"stop-grpc-service-on-defrag", "StopGRPCServiceOnDefrag"},
		{"enable-lease-checkpoint", "LeaseCheckpoint"},
		{"enable-lease-checkpoint-persist", "LeaseCheckpointPersist"},
	}
}

func gateOf(name string) (string, bool) {
	for _, pair := range gates() {
		if pair[0] == name {
			return pair[1], true
		}
	}
	return "", false
}

// settingOf names what a gate sets: its old flag, if it had one.
func settingOf(gate string) string {
	for _, pair := range gates() {
		if pair[1] == gate {
			return pair[0]
		}
	}
	return "feature-gates=" + gate
}

// spellings lists the ways to give a setting to etcd 3.minor, the likeliest first.
// Patch releases gained flags too, so the binary has the last word.
func spellings(name, value string, minor int) []string {
	if strings.HasPrefix(name, "feature-gates=") {
		return []string{name + "=" + value}
	}
	modern, old := name+"="+value, experimental+name+"="+value
	if gate, ok := gateOf(name); ok {
		modern = "feature-gates=" + gate + "=" + value
	} else if !slices.Contains([]string{
		"watch-progress-notify-interval", "corrupt-check-time", "compact-hash-check-time",
		"compaction-batch-limit", "compaction-sleep-interval", "snapshot-catchup-entries",
		"warning-apply-duration", "warning-unary-request-duration",
	}, name) {
		return []string{modern, old}
	}
	if minor < 6 {
		return []string{old, modern}
	}
	return []string{modern, old}
}

var placeName = regexp.MustCompile(`(^|-)(file|dir|path|urls?|address|endpoints|tracing|discovery|proxy)(-|$)` +
	`|^(name|cors|host-whitelist|initial-cluster.*|force-new-cluster|.*auto-tls|.*cert-allowed.*|.*client-cert-auth` +
	`|logger|log-outputs?|log-format|.*log-rotation.*|version|help|h)$`)

// reserved reports whether a flag names a place or is otherwise the launcher's to set.
func reserved(name, value string) bool {
	return placeName.MatchString(name) || strings.ContainsAny(value, `/\`)
}

func isBool(value string) bool {
	_, err := strconv.ParseBool(value)
	return err == nil
}

// between reads a number as Go's flag package does, where a leading zero means octal.
func between(value string, low, high int64) bool {
	n, err := strconv.ParseInt(value, 0, 64)
	return err == nil && low <= n && n <= high
}

func zeroOrBetween(value string, low, high time.Duration) bool {
	d, err := time.ParseDuration(value)
	return err == nil && (d == 0 || low <= d && d <= high)
}
