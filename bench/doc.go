// Package bench decides which runs are made, and in what order: a series of scenarios, an
// interleaved comparison, a nightly job, a search for headroom.
package bench
