package server

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// startedAs reads a log of letters, each of which is a line in a second of its own.
func startedAs(t *testing.T, seconds string) *Server {
	messages := map[rune]string{
		'f': "Running: ", 'c': "starting initial corruption check", 's': "starting etcd server",
		'e': "a1 is starting a new election at term 2", 'w': "a1 became leader at term 3", 'r': readyLine,
	}
	var log strings.Builder
	for second, letter := range seconds {
		if message, ok := messages[letter]; ok {
			fmt.Fprintf(&log, `{"ts":"2026-01-01T00:00:%02d.000Z","msg":%q}`+"\n", second, message)
		}
	}
	path := filepath.Join(t.TempDir(), "etcd.log")
	if err := os.WriteFile(path, []byte(log.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return &Server{started: readStart(path, time.Time{}, time.Time{})}
}

func TestAStartIsSplitIntoWorkAndWaits(t *testing.T) {
	const s = time.Second
	for name, test := range map[string]struct {
		logs []string
		want Boot
	}{
		"a lone member's check is its own work": {[]string{"fc.s..ewr"}, Boot{Time: 8 * s, ElectionWait: 3 * s}},
		"the winner's campaign ends the wait": {[]string{
			".fs..e....r",
			"f..s.e.ewr",
			"fs.......r",
		}, Boot{Time: 10 * s, ElectionWait: 4 * s, Slowest: 1}},
		"nobody waits while a member loads": {[]string{
			"fs..ewr",
			"fs....r",
			"f......sr",
		}, Boot{Time: 8 * s, Slowest: 2}},
		"members wait for each other's hashes": {[]string{
			"fc......s.ewr",
			"f.c....s....r",
			"fc.....s....r",
		}, Boot{Time: 12 * s, PeerCheck: 6 * s, ElectionWait: 2 * s, Slowest: 1}},
	} {
		var members []*Server
		for _, log := range test.logs {
			members = append(members, startedAs(t, log))
		}
		if got := BootOf(members...); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
