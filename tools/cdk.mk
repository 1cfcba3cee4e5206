# The CDK construct in cdk/. The Makefile includes this.

CDK_TYPES     := cdk/src/cfn-command-runner.generated.ts
CDK_INSTALLED := cdk/node_modules/.installed
CDK_EXAMPLE   := build/cdk/example
CDK_PYTHON    := build/cdk/python
CDK_VENV      := build/cdk/venv
CDK_PIP       := $(CDK_VENV)/bin/pip --quiet --disable-pip-version-check
NPM_OPTIONS   := --ignore-scripts --no-audit --no-fund --prefer-offline

# What cdk synth adds to an app's context. The tests don't run the CDK's command line, because it looks for an AWS account.
CDK_CONTEXT := {"aws:cdk:enable-path-metadata": true, "aws:cdk:enable-asset-metadata": true, "aws:cdk:version-reporting": true}

##@ For the CDK construct, with Node.js 20 or later too:

.PHONY: test-cdk pack-cdk pack-cdk-py lint-cdk test-cdk-unit test-cdk-example test-cdk-python test-cdk-wiring cdk-types lint-cdk-types clean-cdk
test-cdk: lint-cdk test-cdk-unit test-cdk-example test-cdk-python test-cdk-wiring ## Lint and test the construct, and rehearse apps that install its packages

pack-cdk: $(CDK_INSTALLED) ## Build its npm package, in build/cdk/
	@rm -rf cdk/lib build/cdk/*.tgz && mkdir -p build/cdk
	cd cdk && npm pack --loglevel warn --pack-destination ../build/cdk

# jsii-pacmak writes only the code, because it would build the wheel with tools of unpinned versions.
pack-cdk-py: pack-cdk $(CDK_VENV)/installed ## Build its Python package, in build/cdk/; needs Python too
	@rm -rf cdk/dist build/cdk/*.whl
	cd cdk && node_modules/.bin/jsii-pacmak --targets python --code-only --no-npmignore
	$(CDK_PIP) wheel --no-deps --no-build-isolation --wheel-dir build/cdk cdk/dist/python

lint-cdk: lint-cdk-types $(CDK_INSTALLED)
	cd cdk && npm run lint

test-cdk-unit: $(CDK_INSTALLED)
	@rm -rf cdk/build
	cd cdk && npm test

test-cdk-wiring: linux cli $(CDK_INSTALLED)
	cd cdk && npm run rehearse

# These take a folder. The only note allowed is that the database's password is made up.
copy-example = rm -rf $(1) && mkdir -p $(1) && tar -cC cdk/example --exclude node_modules --exclude cdk.out . | tar -xC $(1)
define rehearse-example
build/commandrunner test $(1)/app.test.yaml 2> $(1)/notes || { cat $(1)/notes >&2; exit 1; }
@! grep -v 'made-up value for the secret' $(1)/notes || { echo "The example's rehearsal must give no such note." >&2; exit 1; }
endef

test-cdk-example: linux cli pack-cdk
	@$(call copy-example,$(CDK_EXAMPLE))
	cd $(CDK_EXAMPLE) && npm ci $(NPM_OPTIONS) && npm install $(NPM_OPTIONS) ../*.tgz && node_modules/.bin/tsc
	cd $(CDK_EXAMPLE) && CDK_OUTDIR=cdk.out CDK_CONTEXT_JSON='$(CDK_CONTEXT)' node app.js
	$(call rehearse-example,$(CDK_EXAMPLE))

test-cdk-python: linux cli pack-cdk-py
	@$(call copy-example,$(CDK_PYTHON))
	$(CDK_PIP) install --no-deps --force-reinstall build/cdk/*.whl && $(CDK_PIP) check
	cd $(CDK_PYTHON) && CDK_OUTDIR=cdk.out CDK_CONTEXT_JSON='$(CDK_CONTEXT)' "$(CURDIR)/$(CDK_VENV)/bin/python" app.py
	$(call rehearse-example,$(CDK_PYTHON))

clean: clean-cdk
clean-cdk:
	rm -rf cdk/build cdk/dist cdk/lib cdk/.jsii

generate: cdk-types
cdk-types:
	@mkdir -p build && $(PYTHON) tools/cdk_types.py > build/cdk-types.ts && mv build/cdk-types.ts $(CDK_TYPES)

lint-stale: lint-cdk-types
lint-cdk-types:
	@$(PYTHON) tools/cdk_types.py | diff -u $(CDK_TYPES) - || { echo "$(CDK_TYPES) is stale: run make generate." >&2; exit 1; }

$(CDK_INSTALLED): cdk/package.json cdk/package-lock.json
	@command -v npm >/dev/null || { echo "This needs Node.js and npm." >&2; exit 1; }
	cd cdk && npm ci $(NPM_OPTIONS)
	@touch $@

$(CDK_VENV)/installed: cdk/requirements.txt
	$(PYTHON) -m venv --clear $(CDK_VENV)
	$(CDK_PIP) install --no-compile --requirement $<
	@touch $@
