package report_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/etcdreplay/etcd-replay/results/report"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// layoutFaults lists what a reader would trip over at the page's present size.
const layoutFaults = `(() => {
	const faults = [], root = document.documentElement;
	if (root.scrollWidth > root.clientWidth) faults.push("the page scrolls sideways");
	if (!document.querySelector(".verdict")) faults.push("the page has no verdict");
	if (!document.querySelector("figure")) faults.push("the page has no plot");
	for (const figure of document.querySelectorAll("figure:not(details figure)")) {
		const shown = [...figure.querySelectorAll("svg")].filter(svg => svg.checkVisibility());
		if (shown.length != 1) faults.push(shown.length + " plots in a figure");
		for (const svg of shown) {
			const frame = svg.getBoundingClientRect();
			for (const text of svg.querySelectorAll("text")) {
				const box = text.getBoundingClientRect();
				if (parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b) < 8)
					faults.push("too small to read: " + text.textContent);
				if (box.left < frame.left - 2 || box.right > frame.right + 2 || box.top < frame.top - 2 || box.bottom > frame.bottom + 2)
					faults.push("cut off: " + text.textContent);
			}
		}
	}
	return faults;
})()`

func startBrowser(t *testing.T) context.Context {
	var path string
	for _, name := range []string{"chromium-browser", "chromium"} {
		if found, err := exec.LookPath(name); err == nil {
			path = found
		}
	}
	if path == "" {
		t.Skip("no chromium on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path),
		// Chromium refuses its sandbox to root. Anyone else keeps it.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		// The browser has errands of its own, which a test must not send anywhere.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.Flag("no-proxy-server", true))
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	if err := chromedp.Do(ctx); err != nil && strings.Contains(err.Error(), "sandbox") {
		t.Skipf("chromium has no usable sandbox for this user: %v", err)
	} else if err != nil {
		t.Fatal(err)
	}
	return ctx
}

// browse opens a page on a laptop, on a phone and in print, and returns everything that is wrong.
func browse(browser context.Context, t *testing.T, path string) []string {
	tab, closeTab := chromedp.NewContext(browser)
	defer closeTab()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var mu sync.Mutex
	var faults []string
	found := func(format string, args ...any) {
		mu.Lock()
		defer mu.Unlock()
		faults = append(faults, fmt.Sprintf(format, args...))
	}
	address := (&url.URL{Scheme: "file", Path: path}).String()
	must(chromedp.Listen(tab, func(event any) {
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if e.Request.URL != address && !strings.HasPrefix(e.Request.URL, "data:") {
				found("request: %s", e.Request.URL)
			}
		case *log.EventEntryAdded:
			if e.Entry.Level == "error" || e.Entry.Level == "warning" {
				found("console: %s", e.Entry.Text)
			}
		case *runtime.EventConsoleAPICalled, *runtime.EventExceptionThrown:
			found("console: %T", e)
		}
	}))
	must(chromedp.Do(tab, chromedp.Navigate(address)))
	for _, view := range []struct {
		name, media string
		width       int64
	}{{"laptop", "screen", 1366}, {"phone", "screen", 360}, {"A4", "print", 718}} {
		must(chromedp.Do(tab, chromedp.EmulateViewport(view.width, 800)))
		_, err := chromedp.Call(tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: view.media})
		must(err)
		seen, err := chromedp.Run(tab, chromedp.Evaluate[[]string](layoutFaults))
		must(err)
		for _, fault := range seen {
			found("%s: %s", view.name, fault)
		}
	}
	pdf, err := chromedp.Run(tab, chromedp.PrintToPDF(chromedp.PDFPaper(chromedp.PaperA4)))
	must(err)
	if !bytes.HasPrefix(pdf, []byte("%PDF")) {
		found("printing gave no PDF")
	}
	mu.Lock()
	defer mu.Unlock()
	return faults
}

func TestPagesInABrowser(t *testing.T) {
	t.Parallel()
	browser := startBrowser(t)

	runs, made := t.TempDir(), stalledRun(t)
	const markup = `<img src="x.png"><script>console.error(1)</script>`
	made.sample(seconds(9.05), scenarios.OpTxn).Key = markup + scenarios.Key(strings.Repeat("long", 60))
	made.run.Leases[0].Holder = markup
	made.store(t, filepath.Join(runs, "made"))
	nodes := t.TempDir()
	a, b, c := storeOn(t, nodes, "node-a", 1), storeOn(t, nodes, "node-b", 1), storeOn(t, nodes, "node-c", 1)
	for name, stored := range map[string][]string{
		"run":        {runs},
		"comparison": {"../testdata/comparison-v1"},
		"unpaired":   {a, b},
		"nodes":      {a, b, c},
		"history":    {"../testdata/history-v1.jsonl"},
		"headroom":   {"../testdata/headroom-v1"},
	} {
		t.Run(name, func(t *testing.T) {
			out := t.TempDir()
			if err := report.Redraw(stored, out, io.Discard); err != nil {
				t.Fatal(err)
			}
			for _, fault := range browse(browser, t, filepath.Join(out, "report.html")) {
				// A headroom page is tables alone.
				if name != "headroom" || !strings.HasSuffix(fault, "has no plot") {
					t.Error(fault)
				}
			}
		})
	}

	t.Run("a faulty page is caught", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "faulty.html")
		if err := os.WriteFile(path, []byte(`<!doctype html><p style="width: 500px">`+markup), 0o666); err != nil {
			t.Fatal(err)
		}
		checkText(t, strings.Join(browse(browser, t, path), "\n"), "request: ", "console: ", "phone: the page scrolls", "!laptop: the page scrolls")
	})
}
