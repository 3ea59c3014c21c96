package doc

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// Absent fills a cell that has no figure.
const Absent = "-"

var figurePattern = regexp.MustCompile(`^(|-|(at least|none logged of( an estimated)?|[<>≤≥~+−±×-])? ?\d.{0,35})$`)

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

// phoneColumns is about how many characters of a table fit across a phone.
const phoneColumns = 58

// stacked says that the table is too wide for a phone, which then shows each row as a card.
func (t Table) stacked() bool {
	total := 0
	for column, figure := range t.figures() {
		// Text wraps between words, but a figure or a short name should not.
		unbroken := strings.Fields(t.Head[column])
		for _, row := range t.Rows {
			if figure || column == 0 && len(row.cell(0)) <= 20 {
				unbroken = append(unbroken, row.cell(column))
			} else {
				unbroken = append(unbroken, strings.Fields(row.cell(column))...)
			}
		}
		widest := 0
		for _, text := range unbroken {
			widest = max(widest, utf8.RuneCountInString(text))
		}
		total += widest + 1
	}
	return total > phoneColumns
}
