package scenarios

import (
	"embed"
	"encoding/json"
	"io"
	"os"
	"strings"
)

//go:embed builtin/*.json
var builtinFiles embed.FS

// Builtin lists the built-in scenarios.
func Builtin() (names []string) {
	entries, _ := builtinFiles.ReadDir("builtin")
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".json"))
	}
	return names
}

// Load reads a built-in scenario or a scenario file.
func Load(name string) (*Scenario, error) {
	text, err := builtinFiles.ReadFile("builtin/" + name + ".json")
	if err != nil {
		if text, err = os.ReadFile(name); err != nil {
			return nil, err
		}
	}
	scenario := &Scenario{}
	return scenario, json.Unmarshal(text, scenario)
}

// Write writes a scenario file.
func Write(w io.Writer, scenario *Scenario) error { return json.NewEncoder(w).Encode(scenario) }
