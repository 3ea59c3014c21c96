package results

// Remote is the cluster of a run that started none. Such a run has no Disk, Flags, Surroundings, Boot,
// Store or sync times, and its Machine is only the load generator's. Run.Members counts the voting
// members, and Cluster.Members has those that Endpoints name, which may be fewer.
type Remote struct {
	// Endpoints are in the order of Cluster.Members.
	Endpoints []string `json:"endpoints"`
	ClusterID string   `json:"cluster_id"`
	// Prefix is what every key of the run began with. Samples have their keys without it.
	Prefix string `json:"prefix"`
	// InUse means that the cluster held other keys, or that this could not be ruled out.
	InUse bool  `json:"in_use"`
	Quota int64 `json:"quota_bytes"`
	// CompactionsLeftOut are those of the plan, and BootLeftOut means that it was a restart.
	CompactionsLeftOut int64 `json:"compactions_left_out"`
	BootLeftOut        bool  `json:"boot_left_out,omitempty"`
	// NoMetrics has the numbers of the members whose /metrics could not be read. Server lacks their part.
	NoMetrics []int `json:"no_metrics,omitempty"`
	// Cleaned means that the run's keys and leases are gone. CleanCommand removes them otherwise.
	Cleaned      bool   `json:"cleaned"`
	CleanCommand string `json:"clean_command"`
}
