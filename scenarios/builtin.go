package scenarios

import (
	"embed"
	"strings"
)

//go:embed builtin/*.json
var builtin embed.FS

// Builtin returns the names of the scenarios that are part of the program, in order.
func Builtin() []string {
	entries, _ := builtin.ReadDir("builtin") // embedded, so it cannot fail
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.TrimSuffix(entry.Name(), ".json")
	}
	return names
}

// about describes a production start-up. The files cannot: they are extracted, and never edited.
func about(name string) string {
	switch name {
	case "cilium-rollout":
		return "A start-up and the first five minutes, as Cilium rolls out"
	case "envoy-crds":
		return "A start-up that installs Envoy Gateway's large CRDs"
	case "gateway-crds":
		return "A start-up that installs the Gateway API's CRDs"
	case "lease-stalls":
		return "Stalls of seconds that hit the leader-election leases"
	case "static-pods":
		return "A stall as the node and its static pods are registered"
	}
	return ""
}
