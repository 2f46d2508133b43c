# Everything that these targets install goes into .tools/, and every version is pinned.
PYTHON ?= python3
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
UV_VERSION := 0.14.0
HELM3_VERSION := 3.19.0
CONTROLLER_GEN_VERSION := v0.19.0

TOOLS := $(CURDIR)/.tools
WITH_TOOLS := PATH="$(TOOLS)/python/bin:$(TOOLS)/conda/bin:$(TOOLS)/bin:$$PATH"
CONDA_CREATE = "$(or $(CONDA),$(error Install micromamba, mamba or conda first))" create -q -y --override-channels -c conda-forge

.PHONY: demo example test test-fast lint fuzz benchmark pins tools

demo: .tools/demo/ready
	test -d demo || { cp -R examples/guestbook demo && git init -q demo && .tools/demo/bin/crdscaffold new demo --no-import; }
	$(MAKE) -C demo sync-crds CRDSCAFFOLD=../.tools/demo/bin/crdscaffold CRDSCAFFOLD_GENERATE=
	@echo "The chart is in demo/charts/guestbook."

# Rewrites examples/guestbook-chart, after a change to the template or the example.
example: tools
	$(WITH_TOOLS) UPDATE_EXAMPLE=1 pytest -q tests/test_example.py

test: tools
	$(WITH_TOOLS) python -m compileall -q src
	$(WITH_TOOLS) pytest -n 4 --dist worksteal

test-fast: tools
	$(WITH_TOOLS) pytest -n auto -m 'not slow'

lint: .tools/python/ready
	$(WITH_TOOLS) ruff check .
	$(WITH_TOOLS) ruff format --check .
	$(WITH_TOOLS) mypy --strict src

fuzz: tools
	$(WITH_TOOLS) pytest -n auto -m hypothesis --hypothesis-profile fuzz

benchmark: tools
	$(WITH_TOOLS) python benchmarks/run.py $(ARGS)

pins: .tools/python/ready
	$(WITH_TOOLS) uv pip compile -q --universal --python-version 3.11 --upgrade --no-header --no-annotate pyproject.toml tools/python.in -o tools/python.txt

tools: .tools/python/ready .tools/conda/ready .tools/bin/helm3 .tools/bin/controller-gen

.tools/demo/ready: pyproject.toml
	$(PYTHON) -m venv .tools/demo
	.tools/demo/bin/python -m pip install -q --disable-pip-version-check -c tools/python.txt -e .
	touch $@

.tools/python/ready: pyproject.toml tools/python.txt
	$(PYTHON) -m venv .tools/python
	.tools/python/bin/python -m pip install -q --disable-pip-version-check uv==$(UV_VERSION)
	.tools/python/bin/uv pip install -q --compile-bytecode --python .tools/python -r tools/python.txt -e .
	touch $@

.tools/conda/ready: tools/conda.txt
	rm -rf .tools/conda
	$(CONDA_CREATE) -p "$(TOOLS)/conda" --file tools/conda.txt
	touch $@

# Helm 3 and 4 are one package, so Helm 3 gets a prefix of its own.
.tools/bin/helm3:
	rm -rf .tools/helm3
	$(CONDA_CREATE) -p "$(TOOLS)/helm3" kubernetes-helm=$(HELM3_VERSION)
	mkdir -p .tools/bin
	ln -sf ../helm3/bin/helm $@

.tools/bin/controller-gen: | .tools/conda/ready
	$(WITH_TOOLS) GOBIN="$(TOOLS)/bin" go install sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION)
