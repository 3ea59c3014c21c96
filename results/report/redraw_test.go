package report_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/report"
)

// storeOn stores a run of the given host below dir. At max speed it has few plots to draw.
func storeOn(t *testing.T, dir, host string, speed results.Speed) string {
	made := idleRun(t)
	made.run.Machine.Host, made.run.Speed = host, speed
	made.store(t, filepath.Join(dir, host, "made"))
	return filepath.Join(dir, host)
}

func TestRedrawInPlaceGivesTheSameReport(t *testing.T) {
	t.Parallel()
	dir := storeOn(t, t.TempDir(), "a", results.MaxSpeed)
	var pages []string
	for _, out := range []string{"", "", dir + "/."} {
		if err := report.Redraw([]string{dir}, out, io.Discard); err != nil {
			t.Fatal(err)
		}
		pages = append(pages, readText(t, dir, "report.html")+readText(t, dir, "summary.json"))
		if err := os.Remove(filepath.Join(dir, "report.html")); err != nil {
			t.Fatal(err)
		}
	}
	if pages[0] != pages[1] || pages[0] != pages[2] {
		t.Error("the same run gave different reports")
	}
}

func TestRedrawPicksTheKindOfReport(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	a, b, c := storeOn(t, root, "node-a", 1), storeOn(t, root, "node-b", 1), storeOn(t, root, "node-c", 1)
	for name, c := range map[string]struct {
		paths []string
		want  []string
	}{
		"two folders":            {[]string{a, b}, []string{"node-a", "node-b", "unpaired"}},
		"three folders":          {[]string{a, b, c}, []string{"node-a", "node-c", "!unpaired", "!no stall"}},
		"one folder of machines": {[]string{root}, []string{"node-a", "node-c", "!unpaired", "!no stall"}},
	} {
		t.Run(name, func(t *testing.T) {
			out := t.TempDir()
			if err := report.Redraw(c.paths, out, io.Discard); err != nil {
				t.Fatal(err)
			}
			checkText(t, strings.ToLower(readText(t, out, "summary.md")), c.want...)
		})
	}
}

func TestRedrawRefuses(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ path, out, file, content, want string }{
		"a missing folder":    {path: "nowhere", want: "no such file"},
		"a folder of no run":  {path: "empty", file: "empty/notes", want: "holds no run"},
		"a part of a result":  {path: "a/made/run.json", want: "name its folder"},
		"damaged samples":     {path: "a", file: "a/made/samples.jsonl", content: "{}\nx\n", want: "samples.jsonl:2"},
		"somebody's own file": {path: "a", file: "a/summary.md", content: "mine", want: "not overwritten"},
		"a newer summary":     {path: "a", file: "a/summary.json", content: `{"format": 2}`, want: "use a newer replay"},
		"an --out in use":     {path: "a", out: "b", file: "b/report.html", content: "mine", want: "never overwritten"},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			storeOn(t, root, "a", 1)
			if file := filepath.Join(root, c.file); c.file != "" {
				if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(file, []byte(c.content), 0o666); err != nil {
					t.Fatal(err)
				}
			}
			if c.out != "" {
				c.out = filepath.Join(root, c.out)
			}
			err := report.Redraw([]string{filepath.Join(root, c.path)}, c.out, io.Discard)
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", err, c.want)
			}
			if c.file != "" && readText(t, root, c.file) != strings.TrimSpace(c.content) {
				t.Errorf("%s was changed", c.file)
			}
		})
	}
}
