// Package scenarios says what to replay. It reads logs into a [Scenario], which is evidence
// only, and rebuilds from that a [Plan], which is the whole load.
package scenarios
