PREFIX ?= /usr/local
# Arguments for `seckill up`, `go test`, the benchmark and the fault suite, as in: make test TEST='-run Audit ./worker/e2e'
RUN   ?=
TEST  ?= ./...
BENCH ?=
CHAOS ?=

VERSION := $(shell sed -n 's/^const release = "\(.*\)"/\1/p' worker/internal/platform/version/version.go)
COMMIT  := $(shell git describe --always --dirty --exclude='*' 2>/dev/null)
BUILD   := CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags='-X seckill/worker/internal/platform/version.commit=$(COMMIT)'
DEPS    := sh worker/release/install-deps

GOLANGCI_VERSION := v2.16.0
GOLANGCI := .tools/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
NODE_BIN := .lint/node_modules/.bin

CURRENT := .tools/current
CURRENT_SERVERS ?= mysql-server redis-server 'rabbitmq-server>=4'

ARCHITECTURES ?= amd64 arm64
ARCHIVES := $(foreach arch,$(ARCHITECTURES),dist/seckill-$(VERSION)-linux-$(arch).tar.gz)

.PHONY: build run test test-scripts test-unit test-cluster test-current bench chaos deps deps-run deps-lint lint lint-go lint-lua lint-js lint-sh lint-alerts install dist clean $(ARCHIVES)
# Only one apt-get can run at a time, and Go already uses every core.
.NOTPARALLEL:

build:
	$(BUILD) -o bin/seckill ./worker/cmd/seckill

run: deps-run build
	exec bin/seckill up --demo $(RUN)

test-scripts: deps
	busted
	node --test 'static/**/*.test.js'

# The tests that start no server and no browser.
test-unit: test-scripts
	go test -short ./lua/... ./worker/internal/...

test: test-scripts $(NODE_BIN)
	CGO_ENABLED=1 go test -race -parallel 4 -timeout 30m $(TEST)

# Needs root, for network namespaces.
test-cluster: TEST = -run Cluster ./worker/e2e
test-cluster: deps
	@$(DEPS) cluster
	CGO_ENABLED=1 go test -race -parallel 4 -timeout 20m -tags cluster $(TEST)

test-current: deps $(NODE_BIN) $(CURRENT)/installed
	@ls $(CURRENT)/conda-meta | sed -n 's/^\(.*-server\)-\([^-]*\)-.*/\1 \2/p'
	PATH="$(CURDIR)/$(CURRENT)/bin:$$PATH" CGO_ENABLED=1 go test -race -parallel 4 -timeout 20m $(TEST)

$(CURRENT)/installed:
	@command -v micromamba >/dev/null || { echo 'make test-current needs micromamba on the PATH' >&2; exit 1; }
	micromamba create --yes --quiet --prefix '$(CURDIR)/$(@D)' --override-channels --channel conda-forge $(CURRENT_SERVERS)
	touch $@

chaos: deps-run
	go test -tags chaos -count 1 -timeout 30m -v -run '^TestChaos' ./worker/e2e $(CHAOS)

bench: deps-run build
	go run ./worker/cmd/bench $(BENCH)

deps:
	@$(DEPS) run test

deps-run:
	@$(DEPS) run

deps-lint:
	@$(DEPS) lint

lint: lint-go lint-lua lint-js lint-sh lint-alerts

lint-go: $(GOLANGCI)
	GOLANGCI_LINT_CACHE='$(CURDIR)/.tools/cache' $(GOLANGCI) run
	go run ./worker/cmd/lint $$(find lua nginx static worker -name '*.go')

lint-lua: deps-lint
	luacheck --no-color .

lint-js: deps-lint $(NODE_BIN)
	$(NODE_BIN)/eslint --config .lint/eslint.config.js --max-warnings 0 . .lint/eslint.config.js
	$(NODE_BIN)/tsc --project .lint

lint-alerts: deps-lint
	promtool check rules docs/monitoring/alerts.yml
	promtool test rules docs/monitoring/alerts_test.yml

lint-sh: deps-lint
	shellcheck .ci/run worker/release/install-deps

$(GOLANGCI):
	GOBIN='$(abspath $(@D))' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

# The linters of JavaScript, and axe-core for the tests.
$(NODE_BIN): .lint/package-lock.json
	cd .lint && npm ci --ignore-scripts --no-audit --no-fund

install: build
	install -D -m 755 bin/seckill '$(DESTDIR)$(PREFIX)/bin/seckill'

dist: $(ARCHIVES)
	cd dist && sha256sum $(notdir $^) > SHA256SUMS

$(ARCHIVES): dist/seckill-$(VERSION)-linux-%.tar.gz:
	rm -rf $(@:.tar.gz=)
	GOOS=linux GOARCH=$* $(BUILD) -o $(@:.tar.gz=)/seckill ./worker/cmd/seckill
	cp -R LICENSE $(wildcard *.md docs) worker/release/* nginx/keepalived $(@:.tar.gz=)
	tar -C dist --sort=name --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX -czf $@ $(notdir $(@:.tar.gz=))
	rm -r $(@:.tar.gz=)

clean:
	rm -rf bin dist .tools .lint/node_modules
