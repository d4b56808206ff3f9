# make test    lint, then run every test, on real brokers too; does all its own set-up
# make lint    go vet and golangci-lint
# make fmt     format the code
# make dist    build the CLI for each of PLATFORMS into dist/, with checksums
# make bench   measure Hearken against its peers; ARGS takes flags (docs/performance.md)
# make soak    simulate SEEDS seeds, check the memory bound at size, and feed each broker for ENDURE
# make chaos   run workers through kills, freezes, deploys, cuts and broker restarts; ARGS takes flags

BROKERS := kafka rabbitmq qpid
MODULES := $(sort $(dir $(shell find . -name go.mod -not -path '*/testdata/*')))

# The race detector distorts allocations and memory, so the tests that count them
# have the build constraint !race, one of these words in their name, and a pass of their own.
# The JSON differential test runs there too: it has one goroutine, and would take minutes.
NORACE_TESTS := Allocs|Heap|AgreesWithEncodingJSON

# The linter is built outside the module, so that its dependencies never reach our users.
LINT_VERSION := v2.15.0
LINT := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/hearken/bin/golangci-lint-$(LINT_VERSION)/golangci-lint

PLATFORMS := $(foreach os,linux darwin windows,$(os)/amd64 $(os)/arm64)

SEEDS := 10000
ENDURE := 20m

comma := ,
in_each_module = @for module in $(MODULES); do echo "$$module: $(1)"; (cd $$module && $(1)) || exit; done

.PHONY: test go-test go-test-root go-test-release go-soak lint fmt dist bench soak chaos tools

# Pulsar is large and only its own module needs it, so it runs after the other brokers have gone.
test: tools lint
	@scripts/with-brokers $(BROKERS) -- $(MAKE) --no-print-directory go-test-root go-test MODULES='$(filter-out ./pulsar/,$(MODULES))'
	@scripts/with-brokers pulsar -- $(MAKE) --no-print-directory go-test MODULES=./pulsar/
	@$(MAKE) --no-print-directory go-test-release

# -count=1, because Go's test cache cannot see a broker change. The root package runs twice:
# at full size, and scaled down under the race detector.
go-test-root:
	go test -count=1 .

go-test:
	$(call in_each_module,go test -count=1 -tags brokers -run '$(NORACE_TESTS)' ./...)
	$(call in_each_module,CGO_ENABLED=1 go test -count=1 -tags brokers -race -skip '$(NORACE_TESTS)' -parallel 6 -timeout 15m ./...)

# It comes last, when the build cache holds every dependency that a user's program needs.
go-test-release:
	go test -count=1 -tags release ./internal/release

lint: $(LINT)
	@scripts/check-norace-tests '$(NORACE_TESTS)'
	$(call in_each_module,go vet -tags brokers$(comma)soak$(comma)release ./...)
	$(call in_each_module,$(LINT) run --build-tags release)

fmt: $(LINT)
	$(call in_each_module,$(LINT) fmt)

# -buildvcs gives `hearken --version` the commit's tag.
dist:
	rm -rf dist
	@for platform in $(PLATFORMS); do \
		export GOOS=$${platform%/*} GOARCH=$${platform#*/} CGO_ENABLED=0; \
		binary=dist/hearken-$$GOOS-$$GOARCH$$(go env GOEXE); echo $$binary; \
		go build -trimpath -buildvcs=true -ldflags=-s -o $$binary ./cmd/hearken || exit; \
	done
	cd dist && shasum -a 256 hearken-* >SHA256SUMS

# One broker at a time, so that an idle one competes with no workload.
bench: tools
	@brokers=$$(go run -C bench . -needs $(ARGS)) && for broker in $$brokers; do \
		scripts/with-brokers $$broker -- go run -C bench . -on $$broker $(ARGS) || failed=1; \
	done && exit $${failed:-0}

soak: tools
	go test -count=1 -timeout 0 -tags synctests -run TestSeeds ./internal/simulation -seeds $(SEEDS)
	@scripts/with-brokers kafka rabbitmq -- $(MAKE) --no-print-directory go-soak
	@scripts/with-brokers pulsar -- go test -C pulsar -count=1 -timeout 0 -tags brokers,soak -v -run TestSoak . -endure $(ENDURE)

go-soak:
	go test -count=1 -timeout 0 -tags brokers,soak -v -run 'TestHeapOf.*/kafka' ./kafka
	go test -count=1 -timeout 0 -tags brokers,soak -v -run TestSoak ./kafka ./rabbitmq -endure $(ENDURE)

# It starts brokers of its own, since it kills them.
chaos: tools
	@go run -C chaos . $(ARGS)

tools:
	@scripts/need-tools

$(LINT): | tools
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
