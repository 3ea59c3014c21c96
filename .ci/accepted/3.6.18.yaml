# What etcd 3.7 is known to cost against 3.6.18. Each reason has the change that a night measured.
format: 1
accepted:
- {scenario: gateway-crds, metric: allocations, bound: +13%, reason: "+10.2% in 3.7.5"}
- {scenario: gateway-crds, metric: cpu-ratio, bound: +9%, reason: "+3.9% in 3.7.5"}
- {scenario: gateway-crds, metric: allocated-bytes, bound: +15%, reason: "+8.9% in 3.7.5"}
- {scenario: compaction, metric: allocations, bound: +6%, reason: "+2.9% in 3.7.5"}
- {scenario: restart, metric: allocations, bound: +12%, reason: "+9.4% in 3.7.5"}
- {scenario: restart, metric: cpu-ratio, bound: +9%, reason: "+3.9% in 3.7.5"}
- {scenario: watch-resume, metric: allocations, bound: +12%, reason: "+8.9% in 3.7.5"}
- {scenario: watch-resume, metric: cpu-ratio, bound: +12%, reason: "+6.5% in 3.7.5"}
- {scenario: watch-resume, metric: allocated-bytes, bound: +9%, reason: "+3.0% in 3.7.5"}
- {scenario: watch-lag, metric: allocations, bound: +17%, reason: "+12.7% in 3.7.5"}
- {scenario: watch-lag, metric: cpu-ratio, bound: +10%, reason: "+3.9% in 3.7.5"}
- {scenario: watch-lag, metric: allocated-bytes, bound: +11%, reason: "+5.3% in 3.7.5"}
- {scenario: watch-fanout, metric: allocations, bound: +7%, reason: "+3.9% in 3.7.5"}
- {scenario: lease-keys, metric: allocations, bound: +18%, reason: "+14.4% in 3.7.5"}
- {scenario: lease-keys, metric: cpu-ratio, bound: +13%, reason: "+5.7% in 3.7.5"}
- {scenario: lease-keys, metric: allocated-bytes, bound: +13%, reason: "+6.6% in 3.7.5"}
- {scenario: churn, metric: allocations, bound: +17%, reason: "+14.2% in 3.7.5"}
- {scenario: churn, metric: cpu-ratio, bound: +13%, reason: "+7.4% in 3.7.5"}
- {scenario: churn, metric: allocated-bytes, bound: +17%, reason: "+10.0% in 3.7.5"}
- {scenario: updates, metric: allocations, bound: +15%, reason: "+11.7% in 3.7.5"}
- {scenario: updates, metric: cpu-ratio, bound: +22%, reason: "+14.6% in 3.7.5"}
- {scenario: updates, metric: server-cpu, bound: +24%, reason: "+16.6% in 3.7.5"}
- {scenario: updates, metric: throughput, bound: -22%, reason: "-12.5% in 3.7.5"}
- {scenario: updates, metric: allocated-bytes, bound: +10%, reason: "+4.3% in 3.7.5"}
