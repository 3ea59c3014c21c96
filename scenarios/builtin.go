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
