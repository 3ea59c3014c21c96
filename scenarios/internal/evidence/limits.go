package evidence

import "time"

// The limits of a scenario, which docs/logs.md states. They lie well above real use, and
// turn a damaged number into a message instead of hours of work.
const (
	MaxRequests  = 1_000_000
	MaxSpan      = 180 * 24 * time.Hour
	MaxDuration  = 24 * time.Hour // of one request or stall
	MaxRevisions = 500_000_000    // gained in one scenario
	MaxValueSize = 64 << 20
	MaxKeySize   = 64 << 10
)
