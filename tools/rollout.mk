# What a rollout to many accounts needs: install.yaml, and the files of a release. The Makefile includes this.

INSTALL_TEMPLATE = $(PYTHON) tools/install_template.py
EDITOR_TOOLS    := $(TOOLS)/editor

##@ For a release, with Python too:

.PHONY: dist install-template lint-install test-editor
dist: package ## Build the provider's zip, install.yaml, archives of the command line and checksums in dist/ (VERSION, TYPE, PLATFORMS)
	$(INSTALL_TEMPLATE) '$(TYPE)' > $(STAGE)/install.yaml
	@bash tools/dist.sh '$(VERSION)' '$(CLI_LDFLAGS)' "$$(echo $(notdir $(STAGE)) | tr A-Z a-z).zip" $(STAGE)/install.yaml $(PLATFORMS)

generate: install-template
install-template:
	@mkdir -p build && $(INSTALL_TEMPLATE) > build/install.yaml && mv build/install.yaml install.yaml

lint-cfn lint-stale: lint-install
lint-install: $(VENV)/lint.installed
	@$(INSTALL_TEMPLATE) | diff -u install.yaml - || { echo "install.yaml is stale: run make generate." >&2; exit 1; }
	@mkdir -p build/lint-install # make dist's copy allows one name, and the original's takes another branch
	@$(INSTALL_TEMPLATE) Acme::Tools::Shell > build/lint-install/own-name.yaml
	@$(INSTALL_TEMPLATE) AWSUtility::CloudFormation::CommandRunner > build/lint-install/original-name.yaml
	$(VENV)/bin/cfn-lint --template install.yaml 'build/lint-install/*.yaml' --regions us-east-1 cn-north-1 us-gov-west-1

test-editor: cli $(VENV)/test.installed $(EDITOR_TOOLS)/installed ## Test the editor's schema in yaml-language-server; needs Node too
	@$(PYTEST) test/editor/language_server.py

$(EDITOR_TOOLS)/installed: tools/editor/package.json tools/editor/package-lock.json
	@command -v npm >/dev/null || { echo "This needs Node.js and npm." >&2; exit 1; }
	mkdir -p $(@D) && cp $^ $(@D) && cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund
	@touch $@
