// Package results holds what was measured and what it means. A run is recorded first, as a
// folder of raw samples, and judged later, so that any report can be drawn again from it.
package results
