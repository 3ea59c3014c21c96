package replay_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The server is the calling program run again, so the package must work in a binary that knows
// nothing of that.
func TestAModuleOutsideThisOneRunsAScenario(t *testing.T) {
	t.Parallel()
	const module = "github.com/etcdreplay/etcd-replay"
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	// Taking over this module's requirements keeps the test off the network.
	for from, to := range map[string]string{"../go.mod": "go.mod", "../go.sum": "go.sum", "testdata/outside/user_test.go": "user_test.go"} {
		text, err := os.ReadFile(from)
		if err != nil {
			t.Fatal(err)
		}
		if to == "go.mod" {
			text = fmt.Appendf(nil, "%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", strings.Replace(string(text), module, "example.com/user", 1), module, root)
		}
		if err := os.WriteFile(filepath.Join(dir, to), text, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	test := exec.CommandContext(t.Context(), "go", "test", "-v", "-vet=off", ".")
	test.Dir, test.Env = dir, append(os.Environ(), "GOWORK=off")
	if output, err := test.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: TestReplay") {
		t.Errorf("%v\n%s", err, output)
	}
}
