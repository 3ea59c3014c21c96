package plots

import (
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/results/report/internal/chart"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// Class is a class of requests under the name that a reader knows it by.
type Class struct {
	scenarios.Class
	Name string
}

// Classes are in the order in which a report shows them.
func Classes() []Class {
	return []Class{
		{scenarios.ClassOtherWrite, "other write"},
		{scenarios.ClassGet, "get"},
		{scenarios.ClassLeaseCAS, "lease CAS"},
		{scenarios.ClassCRDPut, "CRD put"},
		{scenarios.ClassWatch, "watch event"},
		{scenarios.ClassList, "list"},
		{scenarios.ClassOther, "other call"},
	}
}

// ClassSpectrum is the spectrum of each class of a run. A class has its colour in every report.
func ClassSpectrum(r *summary.Run) *chart.Chart {
	var curves []Curve
	for _, class := range Classes() {
		curves = append(curves, Curve{class.Name, r.Histograms[class.Class]})
	}
	return Spectrum("spectrum", "Latency by percentile", curves...)
}

func kindHue(kind summary.Kind) chart.Hue {
	switch kind {
	case summary.Write:
		return chart.Blue
	case summary.Read:
		return chart.Orange
	}
	return chart.Grey
}
