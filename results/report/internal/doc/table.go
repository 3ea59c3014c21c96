package doc

import "regexp"

// Absent fills a cell that has no figure.
const Absent = "-"

var figurePattern = regexp.MustCompile(`^(|-|[<>≤≥~+−±×-]? ?\d.{0,22})$`)

// cell is the text at a column, which a short row leaves empty.
func (r Row) cell(column int) string {
	if column < len(r.Cells) {
		return r.Cells[column]
	}
	return ""
}

// figures says of each column whether it holds nothing but figures. The first is always a name.
func (t Table) figures() []bool {
	figures := make([]bool, len(t.Head))
	for column := 1; column < len(figures); column++ {
		figures[column] = true
		for _, row := range t.Rows {
			figures[column] = figures[column] && figurePattern.MatchString(row.cell(column))
		}
	}
	return figures
}
