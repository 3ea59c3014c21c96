package doc

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"

	"github.com/etcdreplay/etcd-replay/internal/plain"
	"github.com/etcdreplay/etcd-replay/results/report/internal/chart"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

// HTML is the document as one file that runs no script and asks for nothing else.
func (d *Document) HTML() ([]byte, error) {
	var headings []Heading
	for _, block := range d.Blocks {
		if heading, ok := block.(Heading); ok {
			headings = append(headings, heading)
		}
	}
	page := template.New("page")
	inline := func(width vg.Length) func(*chart.Chart) (template.HTML, error) {
		return func(c *chart.Chart) (template.HTML, error) {
			svg, err := c.Inline(width)
			return template.HTML(svg), err
		}
	}
	page.Funcs(template.FuncMap{
		"plain":    func(text any) string { return plain.Text(fmt.Sprint(text)) },
		"style":    func() template.CSS { return template.CSS(pageStyle) },
		"headings": func() []Heading { return headings },
		"part":     func(h Heading) int { return slices.Index(headings, h) + 1 },
		"figures":  Table.figures,
		"stacked":  Table.stacked,
		"filled":   func(r Row, column int) bool { return r.cell(column) != "" && r.cell(column) != Absent },
		"cell":     Row.cell,
		"wide":     inline(chart.Wide),
		"narrow":   inline(chart.Narrow),
		"render": func(block Block) (template.HTML, error) {
			var out strings.Builder
			err := page.ExecuteTemplate(&out, block.kind(), block)
			return template.HTML(out.String()), err
		},
	})
	if _, err := page.Parse(pageTemplate); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err := page.Execute(&out, d)
	return out.Bytes(), err
}
