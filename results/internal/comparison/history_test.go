package comparison

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/results"
)

func onNight(c Comparison, night int) *Comparison {
	c.Started = time.Date(2026, 3, 1+night, 2, 0, 0, 0, time.UTC)
	return &c
}

func TestHistoryNamesTheNightOfAShift(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "history.jsonl")
	for night := range 14 {
		c := judged(t, 5, nil, unchanged, func(r *results.Run, round int) {
			r.EtcdBuild, r.EtcdCommit = "checkout", fmt.Sprint("c", night)
			if night >= 9 {
				r.Server.Allocations += r.Server.Allocations / 10
			}
			if night == 4 {
				slowWrites(5)(r, round)
			}
		})
		succeed(t, onNight(*c, night).AddToHistory(path))
	}
	h, err := OpenHistory(path)
	succeed(t, err)
	var shifts []string
	for _, trend := range h.Series[0].Trends {
		for _, shift := range trend.Shifts {
			shifts = append(shifts, shift.Summary)
		}
	}
	if len(h.Series) != 1 || len(shifts) != 1 {
		t.Fatalf("%d series, shifts %q", len(h.Series), shifts)
	}
	mentions(t, shifts, "allocations per request got worse on 2026-03-10")
	mentions(t, shifts, "at c9; the night before, 3.7.5 at c8")
}

func TestAChangedSettingStartsASeries(t *testing.T) {
	for began, change := range map[string]tweak{
		"the plan changed":    func(r *results.Run, _ int) { r.PlanDigest = "other" },
		"the machine changed": func(r *results.Run, _ int) { r.Machine.Cores = 64 },
		"the base changed":    func(r *results.Run, _ int) { r.EtcdVersion = "3.8.0" },
		"":                    func(r *results.Run, _ int) { r.Machine.Host = "another CI runner" },
	} {
		path := filepath.Join(t.TempDir(), "history.jsonl")
		succeed(t, onNight(*judged(t, 2, nil, unchanged, unchanged), 0).AddToHistory(path))
		c := onNight(*judged(t, 2, nil, change, change), 1)
		succeed(t, c.AddToHistory(path))
		if series := c.History.Series; series[0].Began != began || (len(series) == 1) != (began == "") {
			t.Errorf("%d series, the latest began because %q, want %q", len(series), series[0].Began, began)
		}
	}
}

func TestHistorySurvivesACrashAtAnyPoint(t *testing.T) {
	c := judged(t, 5, nil, unchanged, unchanged)
	path := filepath.Join(t.TempDir(), "history.jsonl")
	succeed(t, onNight(*c, 0).AddToHistory(path))
	line, err := os.ReadFile(path)
	succeed(t, err)
	for _, cut := range []int{1, 9, 10, 11, len(line) / 2, len(line) - 2} {
		for whole := range 2 {
			for _, zeros := range []int{0, 100} {
				before := slices.Concat(bytes.Repeat(line, whole), line[:cut], make([]byte, zeros))
				succeed(t, os.WriteFile(path, before, 0o666))
				next := onNight(*c, 1)
				succeed(t, next.AddToHistory(path))
				after, err := os.ReadFile(path)
				succeed(t, err)
				if h := next.History; h.Nights != whole+1 || len(h.Warnings) != 1 || !bytes.HasPrefix(after, before) {
					t.Errorf("cut at %d after %d nights: %d nights, warnings %q", cut, whole, h.Nights, h.Warnings)
				}
			}
		}
	}
}

func TestHistoryTakesWritersAtOnce(t *testing.T) {
	c := judged(t, 5, nil, unchanged, unchanged)
	path := filepath.Join(t.TempDir(), "history.jsonl")
	var writers sync.WaitGroup
	for night := range 16 {
		writers.Go(func() {
			if err := onNight(*c, night).AddToHistory(path); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	h, err := OpenHistory(path)
	succeed(t, err)
	inOrder := slices.IsSortedFunc(h.Series[0].Trends[0].Points, func(a, b Point) int { return a.Time.Compare(b.Time) })
	if h.Nights != 16 || len(h.Warnings) > 0 || !inOrder {
		t.Errorf("%d nights, in order: %v, warnings %q", h.Nights, inOrder, h.Warnings)
	}
}

func TestHistoryLeavesOtherFilesAlone(t *testing.T) {
	c := judged(t, 5, nil, unchanged, unchanged)
	for text, want := range map[string]string{
		"my notes\n":               "is not a history",
		"{\n  \"format\": 1\n}\n":  "is not a history",
		`{"format":2,"cases":7}`:   "use a newer replay",
		"\xff\xfe{\x00\"\x00f\x00": "UTF-16",
	} {
		path := filepath.Join(t.TempDir(), "file")
		succeed(t, os.WriteFile(path, []byte(text), 0o666))
		mentions(t, c.AddToHistory(path), want)
		if after, _ := os.ReadFile(path); string(after) != text {
			t.Errorf("%q became %q", text, after)
		}
	}
}
