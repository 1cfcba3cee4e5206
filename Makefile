# `make help` lists the targets. manual/contributing.md explains them.

TYPE      ?= Example::CloudFormation::CommandRunner
RUNTIME   ?= provided.al2023
LOG_DAYS  ?= 90
HISTORIES ?= 100000
PYTHON    ?= python3
VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

# One setting for every go command: the binaries are static, and the AWS SDK compiles once.
export CGO_ENABLED := 0

MAKEFLAGS += --no-print-directory
.DEFAULT_GOAL := build
.DELETE_ON_ERROR:

TOOLS  := .tools
VENV   := $(TOOLS)/venv
CFN    := "$(CURDIR)/$(VENV)/bin/cfn"
PYTHON_SETTINGS := tools/python/pyproject.toml
PYTEST := $(VENV)/bin/python -m pytest -c $(PYTHON_SETTINGS) --rootdir .
SCHEMA := example-commandrunner.json
STAGE  := build/package/$(subst ::,-,$(TYPE))

# The registry runs handlers on x86. Targets that run the handler here override this.
HANDLER_ARCH = amd64

GO_BUILD      = go build -buildvcs=false
BUILD_HANDLER = GOOS=linux GOARCH=$(HANDLER_ARCH) $(GO_BUILD) -tags lambda.norpc,logging \
	-ldflags '-s -w -X github.com/example/commandrunner/cmd/resource.TypeName=$(TYPE)'
AGENTS        = build/agents/commandrunner-agent-amd64.gz build/agents/commandrunner-agent-arm64.gz
# The command line copies one of these into each container of --sandbox container.
SANDBOXES     = build/commandrunner-sandbox-amd64.gz build/commandrunner-sandbox-arm64.gz
# cfn generate writes neither the role's tag nor its bucket, so this follows it everywhere.
AMEND         = go run -buildvcs=false ./tools/amend
CLI_LDFLAGS   = -s -w -X main.version=$(VERSION)

.PHONY: help
help: ## List the targets and variables
	@sed -n -e 's/^\([a-z-]*\):.*## /\1|/p' -e 's/^##@ /|/p' $(MAKEFILE_LIST) | while IFS='|' read -r name text; do \
		if [ -n "$$name" ]; then printf '  %-13s %s\n' "$$name" "$$text"; else printf '\n%s\n' "$$text"; fi; done

##@ With Go alone:

.PHONY: try build agents cli install test-go test-short test-race clean
try: cli ## Rehearse examples/iops.yaml, with no AWS account
	@build/commandrunner try examples/iops.yaml

build: agents ## Build all that cfn submit ships: the handler and both agents, in bin/
	@$(AMEND) .
	$(BUILD_HANDLER) -o bin/bootstrap ./cmd
	cp $(AGENTS) bin/

agents: $(AGENTS)

# They are gzipped because cfn compresses nothing. Without a name and a time in it, the same agent keeps its digest.
build/agents/%.gz: build/agents/%
	gzip -9nc $< > $@

# go leaves a binary alone that is up to date, but for its time, which would have it gzipped again.
.PHONY: always
$(AGENTS:.gz=): build/agents/commandrunner-agent-%: always
	GOOS=linux GOARCH=$* $(GO_BUILD) -ldflags '-s -w' -o $@.new ./cmd/agent
	@cmp -s $@.new $@ || cp $@.new $@

.PHONY: sandboxes
sandboxes: $(SANDBOXES)

$(SANDBOXES): build/commandrunner-sandbox-%.gz: build/sandbox/%
	gzip -nc $< > $@

build/sandbox/amd64 build/sandbox/arm64: build/sandbox/%: always
	GOOS=linux GOARCH=$* $(GO_BUILD) -ldflags '-s -w' -o $@.new ./cmd/sandbox
	@cmp -s $@.new $@ || cp $@.new $@

# Not in bin/, because cfn submit ships every file there. On Linux it can be its own container's program,
# but would prefer one that lies beside it, which must then be up to date.
cli: $(if $(filter Linux,$(shell uname)),$(wildcard $(SANDBOXES)),$(SANDBOXES))
cli: ## Build the command line, build/commandrunner
	@[ -e build/commandrunner ] || echo "Building build/commandrunner. The first build compiles the AWS SDK, which takes minutes." >&2
	@$(GO_BUILD) -ldflags '$(CLI_LDFLAGS)' -o build/commandrunner ./cmd/commandrunner

install: cli agents sandboxes ## Install the command line, and the Linux programs that it needs, in PREFIX/bin, GOBIN or GOPATH/bin
	@dir="$(if $(PREFIX),$(patsubst ~/%,$(HOME)/%,$(PREFIX))/bin,$$(go env GOBIN))"; \
	dir="$${dir:-$$(go env GOPATH | cut -d: -f1)/bin}"; \
	mkdir -p "$$dir" && install -m 755 build/commandrunner "$$dir/" && install -m 644 $(AGENTS) $(SANDBOXES) "$$dir/" && \
	echo "Installed $$dir/commandrunner"

test-go: ## Run the Go tests
	go test -timeout 30m ./...

# It leaves out the packages whose tests mostly start sandboxes.
test-short: ## Run the quick Go tests, for the edit loop
	go test -short $$(go list ./... | grep -vE '/(cmd/commandrunner|internal/agent|internal/rehearsal/sandbox|test/rehearsal)$$')

# The race detector needs cgo, and so a C compiler and a build of the SDK of its own.
test-race: ## Run the rehearsal's tests under the race detector
	CGO_ENABLED=1 go test -race -short -timeout 30m ./internal/rehearsal/... ./test/rehearsal

REGISTRY = $(TOOLS)/registry/usr/bin/docker-registry

.PHONY: test-vm
test-vm: linux agents $(firstword $(SANDBOXES)) $(TOOLS)/vm/disk.raw $(REGISTRY) ## Run the agent under real cloud-init, systemd and Docker; needs qemu too (K=pattern for some tests)
	GOARCH=amd64 $(GO_BUILD) -ldflags '$(CLI_LDFLAGS)' -o build/vm/ ./cmd/commandrunner && cp $(firstword $(SANDBOXES)) build/vm/
	go test ./test/vm -count 1 -v -timeout 0 -parallel 4 -run '$(K)' -image "$(CURDIR)/$(TOOLS)/vm" -agent "$(CURDIR)/$(firstword $(AGENTS))" \
		-registry "$(CURDIR)/$(REGISTRY)" -build "$(CURDIR)/build/vm"

# Unpacking the package needs no root, and starts no service.
$(REGISTRY):
	@command -v apt-get >/dev/null || { echo "This needs apt-get, to download the package docker-registry." >&2; exit 1; }
	mkdir -p $(TOOLS)/registry && cd $(TOOLS)/registry && apt-get -qq download docker-registry && dpkg-deb --extract ./*.deb . && rm ./*.deb

$(TOOLS)/vm/disk.raw: test/vm/image.sh
	@bash $< $(@D)

clean: ## Remove what was built (the tools in .tools/ stay)
	rm -rf bin build dist ./*.zip rpdk.log*

##@ With Python 3.11 or later too; each installs its own tools in .tools/:

.PHONY: test test-long test-release test-s3 contract test-built test-alembic bed linux
# The bed's tests mostly wait, and the Go tests mostly compute, so they run side by side.
test: export PAUSE = 2
test: linux $(VENV)/bin/pip ## Run the Go tests, contract and test-built
	@echo "Running the tests. Each group prints its results when it ends."
	@$(MAKE) --jobs=3 --output-sync --keep-going test-go test-built contract

test-long: contract ## Run the whole sweep of faults, many random histories, and contract with its real pauses (HISTORIES)
	go test -timeout 0 -run 'TestEveryFaultAtEveryStep|TestRandomHistories' ./test/scenario -sweep-one-in 1 -histories $(HISTORIES)
	go test -timeout 0 -run TestAPlanAgreesWithARehearsal ./internal/plan -pairs 1000
	go test ./internal/agent/spool -seeds 100

test-release: bed ## Test make submit, make package, make dist and an upgrade from the last release, against moto (K=word)
	@PAUSE=2 $(PYTEST) test/release $(if $(K),-k '$(K)',--numprocesses=2)

test-s3: $(TOOLS)/s3/bin/weed ## Have a real S3 server judge the bucket; installs SeaweedFS with micromamba
	go test ./test/s3 -count 1 -weed "$(CURDIR)/$<"

$(TOOLS)/s3/bin/weed:
	@command -v micromamba >/dev/null || { echo "This needs micromamba, to install SeaweedFS from conda-forge." >&2; exit 1; }
	micromamba create --yes --quiet --prefix "$(CURDIR)/$(TOOLS)/s3" --override-channels --channel conda-forge seaweedfs

contract: bed ## Run AWS's contract suite on bin/bootstrap (SETS="1 3" for some input sets)
	@cd test && ../$(VENV)/bin/python -m bed.contract $(SETS)

test-built: bed ## Test the built binaries against moto (K=word for some tests)
	@$(PYTEST) test --ignore=test/release $(if $(K),-k '$(K)',--numprocesses=3)

test-alembic: linux $(TOOLS)/alembic/installed ## Test the Alembic recipe's rollbacks against PostgreSQL
	go test ./test/scenario -run TestAlembic -alembic "$(CURDIR)/$(TOOLS)/alembic"

$(TOOLS)/alembic/installed: examples/migration-alembic/requirements.txt | $(VENV)/bin/pip
	$(PYTHON) -m venv --clear $(@D)
	cd -P $(@D) && "$$PWD/bin/python" -m pip install --quiet --disable-pip-version-check -r "$(CURDIR)/$<"
	@touch $@

bed bench: HANDLER_ARCH = $(shell go env GOHOSTARCH)
bed: linux $(VENV)/test.installed $(TOOLS)/bin/aws-lambda-rie build cli
	$(GO_BUILD) -o build/instance ./test/cmd/instance

linux:
	@[ "$$(uname)" = Linux ] || { echo "This runs the handler and the sandbox, which need Linux. make test-go works here." >&2; exit 1; }

.PHONY: bench
bench: linux $(TOOLS)/bin/aws-lambda-rie build cli ## Run the benchmarks (BENCH=pattern for some; BASE=commit to run that commit's too)
	go test -p 1 -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 0 ./test/scenario ./internal/agent/... ./internal/localsource ./internal/plan ./test/measured
ifdef BASE
	@echo "The same benchmarks at $(BASE):"
	rm -rf build/base && mkdir -p build/base && git archive '$(BASE)' | tar -xC build/base && ln -s "$(CURDIR)/$(TOOLS)" build/base/
	$(MAKE) --directory=build/base --assume-old=$(TOOLS)/bin/aws-lambda-rie bench BASE=
endif

.PHONY: generate package submit stage
generate: $(VENV)/cfn.installed ## Regenerate the model, docs/, resource-role.yaml and install.yaml
	$(CFN) generate
	$(AMEND) .

package: stage ## Build the zip that submit would upload, offline (TYPE, RUNTIME)
	cd $(STAGE) && $(CFN) submit --dry-run
	@mv $(STAGE)/*.zip . && echo "Wrote $$(echo $(notdir $(STAGE)) | tr A-Z a-z).zip"

submit: stage ## Register the type in your AWS account as its default version (REGION, ROLE_ARN, LOG_DAYS, TYPE, RUNTIME)
	$(VENV)/bin/python tools/log_group.py '$(TYPE)' '$(LOG_DAYS)' $(if $(REGION),'$(REGION)')
	cd $(STAGE) && $(CFN) submit --set-default $(if $(REGION),--region '$(REGION)') $(if $(ROLE_ARN),--role-arn '$(ROLE_ARN)')

# cfn takes the type's name and runtime from the project's files, so it works on a copy.
stage: agents $(VENV)/cfn.installed
	$(VENV)/bin/python tools/stage.py '$(TYPE)' '$(RUNTIME)' '$(STAGE)'
	cd $(STAGE) && $(CFN) generate
	$(AMEND) $(STAGE)
	$(BUILD_HANDLER) -o $(STAGE)/bin/bootstrap ./cmd
	cp $(AGENTS) $(STAGE)/bin/

.PHONY: lint lint-go lint-shell lint-python lint-cfn lint-workflow lint-stale
lint: lint-go lint-shell lint-python lint-cfn lint-workflow lint-stale ## Run all of the checks below

lint-go: $(TOOLS)/bin/golangci-lint ## golangci-lint and go vet, tests included; the command line for macOS and Windows too
	$(TOOLS)/bin/golangci-lint run ./...
	go vet ./...
	GOOS=darwin go vet ./cmd/commandrunner
	GOOS=windows go vet ./cmd/commandrunner

lint-shell: $(VENV)/lint.installed ## shellcheck
	find cdk/example/migrations cdk/example/stubs cmd examples internal test tools -name '*.sh' -exec $(VENV)/bin/shellcheck .ci/run {} +

lint-python: $(VENV)/lint.installed ## ruff and mypy
	$(VENV)/bin/ruff check --config $(PYTHON_SETTINGS)
	$(VENV)/bin/ruff format --check --config $(PYTHON_SETTINGS)
	$(VENV)/bin/mypy --config-file $(PYTHON_SETTINGS)

lint-cfn: $(VENV)/lint.installed ## cfn validate; cfn-lint on the roles, the examples and every form of the child template
	$(CFN) validate
	@rm -rf build/lint && mkdir -p build/lint/schemas build/lint/child && cp $(SCHEMA) build/lint/schemas/
	go run ./test/cmd/childtemplates build/lint/child
	$(VENV)/bin/cfn-lint --registry-schemas build/lint/schemas --template \
		resource-role.yaml scoped-role.yaml deploy/bucket.yaml template.yml test/bed/account.yaml 'examples/**/*.yaml' 'build/lint/child/*.json'

lint-workflow: $(TOOLS)/bin/actionlint $(VENV)/lint.installed ## actionlint on the workflow that users copy
	$(TOOLS)/bin/actionlint -shellcheck $(VENV)/bin/shellcheck examples/github/*.yml

GENERATED := cmd/main.go cmd/resource/model.go cmd/resource/config.go docs makebuild resource-role.yaml \
	example-cloudformation-commandrunner-configuration.json

lint-stale: $(VENV)/cfn.installed ## Check that the generated files match the schema
	@$(VENV)/bin/python tools/stage.py Example::CloudFormation::CommandRunner '$(RUNTIME)' build/generated
	cd build/generated && $(CFN) generate
	@$(AMEND) build/generated
	@for path in $(GENERATED); do diff -ru $$path build/generated/$$path || \
		{ echo "$$path is stale: run make generate." >&2; exit 1; }; done

include tools/rollout.mk tools/cdk.mk

# Each Go tool is pinned in a module of its own, so that it moves no version in go.mod.
$(TOOLS)/bin/%: tools/%/go.mod tools/%/go.sum
	cd tools/$* && $(GO_BUILD) -o "$(CURDIR)/$(TOOLS)/bin/" tool
	@touch $@

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "This needs Python 3.11 or later, and '$(PYTHON)' is missing or older. Install it, or set PYTHON." >&2; \
		echo "make test-go, try, build and install work with an older one." >&2; exit 1; }
	@$(PYTHON) -c 'import ensurepip, venv' 2>/dev/null || { \
		echo "This needs Python's venv module. On Debian and Ubuntu: sudo apt-get install python3-venv" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/test.installed $(VENV)/lint.installed: | $(VENV)/cfn.installed
$(VENV)/%.installed: tools/python/%.txt tools/python/constraints.txt | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $< -c tools/python/constraints.txt
	@touch $@
