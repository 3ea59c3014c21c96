# What etcd 3.7.5 is known to cost against 3.6.18. Each bound is what nights measured, with room for their noise.
format: 1
accepted:
- {scenario: gateway-crds, metric: allocations, bound: +13%, reason: "3.7 allocates more"}
- {scenario: gateway-crds, metric: cpu-ratio, bound: +11%, reason: "3.7 takes more CPU"}
- {scenario: gateway-crds, metric: allocated-bytes, bound: +15%, reason: "3.7 allocates more"}
- {scenario: compaction, metric: allocations, bound: +6%, reason: "3.7 allocates more"}
- {scenario: compaction, metric: cpu-ratio, bound: +11%, reason: "3.7 takes more CPU"}
- {scenario: restart, metric: allocations, bound: +12%, reason: "3.7 allocates more"}
- {scenario: restart, metric: cpu-ratio, bound: +11%, reason: "3.7 takes more CPU"}
- {scenario: watch-resume, metric: allocations, bound: +12%, reason: "3.7 allocates more"}
- {scenario: watch-resume, metric: cpu-ratio, bound: +13%, reason: "3.7 takes more CPU"}
- {scenario: watch-resume, metric: allocated-bytes, bound: +9%, reason: "3.7 allocates more"}
- {scenario: watch-lag, metric: allocations, bound: +17%, reason: "3.7 allocates more"}
- {scenario: watch-lag, metric: cpu-ratio, bound: +12%, reason: "3.7 takes more CPU"}
- {scenario: watch-lag, metric: allocated-bytes, bound: +11%, reason: "3.7 allocates more"}
- {scenario: watch-fanout, metric: allocations, bound: +8%, reason: "3.7 allocates more"}
- {scenario: watch-fanout, metric: cpu-ratio, bound: +14%, reason: "3.7 takes more CPU"}
- {scenario: lease-keys, metric: allocations, bound: +18%, reason: "3.7 allocates more"}
- {scenario: lease-keys, metric: cpu-ratio, bound: +15%, reason: "3.7 takes more CPU"}
- {scenario: lease-keys, metric: allocated-bytes, bound: +13%, reason: "3.7 allocates more"}
- {scenario: churn, metric: allocations, bound: +17%, reason: "3.7 allocates more"}
- {scenario: churn, metric: cpu-ratio, bound: +14%, reason: "3.7 takes more CPU"}
- {scenario: churn, metric: allocated-bytes, bound: +17%, reason: "3.7 allocates more"}
- {scenario: updates, metric: allocations, bound: +15%, reason: "3.7 allocates more"}
- {scenario: updates, metric: cpu-ratio, bound: +22%, reason: "3.7 takes more CPU"}
- {scenario: updates, metric: server-cpu, bound: +24%, reason: "3.7 takes more CPU"}
- {scenario: updates, metric: throughput, bound: -22%, reason: "3.7 takes more CPU"}
- {scenario: updates, metric: allocated-bytes, bound: +10%, reason: "3.7 allocates more"}
