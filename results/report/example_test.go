package report_test

import (
	"fmt"
	"io"
	"log"
	"os"

	"github.com/etcdreplay/etcd-replay/results/report"
)

func ExampleRedraw() {
	out, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(out)

	if err := report.Redraw([]string{"../testdata/history-v1.jsonl"}, out, io.Discard); err != nil {
		fmt.Println(err)
		return
	}
	_, err = os.Stat(out + "/report.html")
	fmt.Println("the page is there:", err == nil)
	// Output: the page is there: true
}
