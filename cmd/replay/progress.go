package main

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/etcdreplay/etcd-replay/internal/plain"
	"github.com/etcdreplay/etcd-replay/replay"
)

// lineEvery spaces the plain lines that stand in for a bar.
const lineEvery = 10 * time.Second

// progress shows a bar on a terminal, and plain lines elsewhere.
type progress struct {
	con      console
	terminal bool
	bar      *progressbar.ProgressBar
	// The rest describes the last plain line.
	label   string
	onClock bool
	printed time.Time
}

func newProgress(con console) *progress {
	file, isFile := con.err.(*os.File)
	return &progress{con: con, terminal: isFile && term.IsTerminal(int(file.Fd()))}
}

func (p *progress) update(label string, now replay.Progress) {
	if now.Notice != "" {
		p.finish()
		p.con.notef("%s", now.Notice)
		return
	}
	text := label + ": " + now.Stage
	if now.Total > 0 {
		text += fmt.Sprintf(", %.0f of %.0f s", min(now.Done, now.Total).Seconds(), now.Total.Seconds())
	} else if now.Done > 0 {
		text += fmt.Sprintf(", %.0f s", now.Done.Seconds())
	}
	if !p.terminal {
		onClock := now.Total > 0 || now.Done > 0
		if label != p.label || onClock && !p.onClock || time.Since(p.printed) >= lineEvery {
			p.con.notef("%s", text)
			p.label, p.onClock, p.printed = label, onClock, time.Now()
		}
		return
	}
	const steps = 1000
	if p.bar == nil {
		p.bar = progressbar.NewOptions(steps, progressbar.OptionSetWriter(p.con.err), progressbar.OptionSetWidth(20),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	}
	if now.Total > 0 {
		// A full bar would count as finished and draw no more.
		_ = p.bar.Set(int(min(steps*now.Done.Seconds()/now.Total.Seconds(), steps-1)))
	} else if label != p.label {
		_ = p.bar.Set(0)
	}
	p.label = label
	p.bar.Describe(p.fit(plain.Text(text)))
}

// fit cuts text to what the bar leaves of the line, since a line that wraps cannot be drawn over.
func (p *progress) fit(text string) string {
	const barWidth = 32
	columns, _, _ := term.GetSize(int(p.con.err.(*os.File).Fd()))
	if letters := []rune(text); columns > barWidth && len(letters) > columns-barWidth {
		return string(letters[:columns-barWidth])
	}
	return text
}

// finish clears the bar, so that other output can follow. A later update draws it again.
func (p *progress) finish() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}

// Write prints results, once the bar is out of their way.
func (p *progress) Write(text []byte) (int, error) {
	p.finish()
	return p.con.out.Write(text)
}
