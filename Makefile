# Every setting can be given on the command line: make bench DIR=/mnt/disk SCENARIOS=all
# They are assigned outright, so that a variable of the same name in the environment does nothing.
SCENARIOS =
SPEED =
DIR =
ETCD =
MEMBERS =
BASE =
ROUNDS =
OUT =
HISTORY = results/out/history.jsonl
ACCEPT = $(wildcard .ci/accepted/$(BASE).yaml)
LOGS =
PARTS =
AGAIN =
ARGS =

GO ?= go
GOLANGCI_LINT ?= $(GO) run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null)
STAMP = -X github.com/etcdreplay/etcd-replay/internal/buildinfo.stamped=$(VERSION)
export CGO_ENABLED = 0

# $(call flag,NAME,VALUE) is --NAME 'VALUE', or nothing if VALUE is empty.
flag = $(if $(2),--$(1) '$(subst ','\'',$(2))')
each = $(foreach value,$(2),$(call flag,$(1),$(value)))
RESULTS = --out-under results/out $(call flag,out,$(OUT))
TARGET = $(call flag,dir,$(DIR)) $(call flag,etcd,$(ETCD)) $(call flag,members,$(MEMBERS))

.PHONY: help build bench reproduce compare nightly headroom bench-self scenarios test race mutate compat lint dist

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## /{printf "  make %-11s %s\n", $$1, $$2}' Makefile
	@echo "Results go to a new folder under results/out/, or to OUT=. ARGS= adds any flag of bin/replay."

# Without the sync, what the compiler left unwritten would stall the disk in the first run.
build: ## build bin/replay
	@test -x bin/replay || echo "The first build downloads and compiles etcd, which takes a few minutes." >&2
	@$(GO) build -ldflags '$(STAMP)' -o bin/replay ./cmd/replay
	@sync

# A speed, a soak, a probe, a fault or a cluster asks what happens under it, and not for the disk's verdict.
NO_VERDICT = --speed% --duration% --probe% --stall% --sync-delay% --neighbor% --member% --peer-delay% --endpoints%
BENCH = $(if $(SPEED)$(filter-out 1,$(MEMBERS))$(filter $(NO_VERDICT),$(ARGS)),run,check)

bench: build ## is this disk enough? 3 min [DIR= SCENARIOS=name...|all ETCD= SPEED= MEMBERS=]
	@bin/replay $(BENCH) $(SCENARIOS) $(call flag,speed,$(SPEED)) $(TARGET) $(RESULTS) $(ARGS)

reproduce: build ## replay the production start-ups under their logged stalls, 14 min [SCENARIOS= DIR= ETCD= MEMBERS=]
	@bin/replay run $(or $(SCENARIOS),production) --stalls logged $(TARGET) $(RESULTS) $(ARGS)

compare: build ## compare disks [DIR='A B'] or versions [BASE= ETCD=] [SCENARIOS= SPEED= ROUNDS= MEMBERS=]
	@bin/replay compare $(SCENARIOS) $(call each,dir,$(DIR)) $(call each,etcd,$(BASE) $(ETCD)) \
		$(call flag,members,$(MEMBERS)) $(call flag,speed,$(SPEED)) $(call flag,rounds,$(ROUNDS)) $(RESULTS) $(ARGS)

nightly: build ## gate ETCD= against BASE= and add to the history [ACCEPT= HISTORY= DIR= ROUNDS=]
	@bin/replay nightly --gate $(call flag,base,$(BASE)) $(TARGET) $(call flag,history,$(HISTORY)) \
		$(call flag,accept,$(ACCEPT)) $(call flag,rounds,$(ROUNDS)) $(RESULTS) $(ARGS)

headroom: build ## search for what a start-up survives [SCENARIOS=name DIR= ETCD= MEMBERS=]
	@bin/replay headroom $(or $(SCENARIOS),static-pods) $(TARGET) $(RESULTS) $(ARGS)

bench-self: ## measure the harness beside etcd's own benchmark tools
	@$(GO) run ./replay/internal/benchself $(ARGS)

scenarios: build ## extract the built-in scenarios again from LOGS=DIR
	@test -n '$(LOGS)' || { echo "Say where the logs are: make scenarios LOGS=DIR" >&2; exit 2; }
	@for log in '$(LOGS)'/*.log; do \
		bin/replay extract "$$log" --force -o "scenarios/builtin/$$(basename "$$log" .log).json" || exit; \
	done

# Most tests wait for an etcd that waits for a clock, so more of them run at once than there are cores.
test: ## run the tests
	$(GO) test -p 2 -parallel 4 ./...

race: ## run the tests under the race detector, which needs a C compiler
	CGO_ENABLED=1 $(GO) test -race ./...

mutate: ## break the code on purpose, and list what no test notices [PARTS= AGAIN=1]
	@AGAIN='$(AGAIN)' scripts/mutate $(PARTS)

compat: ## check that release 1's programs compile and its stored results open
	scripts/apidiff
	$(GO) test ./results/report -run Release1

lint: ## run gofmt, go vet and golangci-lint
	@unformatted=$$(gofmt -l bench cmd internal replay results scenarios); \
		test -z "$$unformatted" || { echo "gofmt would change:" $$unformatted >&2; exit 1; }
	$(GO) vet ./...
	$(GOLANGCI_LINT) run ./...

dist: ## build static binaries and their checksums into dist/ [PLATFORMS=]
	@for platform in $(PLATFORMS); do \
		name=replay-$${platform%/*}-$${platform#*/}; echo "dist/$$name.tar.gz"; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} \
			$(GO) build -trimpath -ldflags '-s -w $(STAMP)' -o dist/$$name/replay ./cmd/replay && \
		cp LICENSE README.md dist/$$name/ && \
		tar -czf dist/$$name.tar.gz -C dist/$$name replay LICENSE README.md || exit; \
	done
	@cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) replay-*.tar.gz > SHA256SUMS && echo dist/SHA256SUMS
