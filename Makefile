# Each target installs what it needs into an environment under .envs/, made with the newest
# Python that works here. To choose one: make test PYTHON=python3.11
PYTHON ?=
ENV := .envs/$(if $(PYTHON),$(subst /,_,$(PYTHON)),default)
BIN := $(ENV)/bin
RESULTS ?= build
MUJOCO ?= 3.6.0
JAX ?= 0.8.0
VERSIONS_ENV := $(ENV)-mujoco$(MUJOCO)-jax$(JAX)

.PHONY: demo test lint bench bench-quick notebooks test-ecosystem test-thorough test-exhaustive test-all test-install test-versions docs

demo: $(ENV)/has-package
	@$(BIN)/python examples/demo.py

PYTEST := $(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal --ignore=tests/ecosystem

test: $(ENV)/has-test
	$(PYTEST) -m "not thorough and not exhaustive" $(ARGS)

test-thorough: $(ENV)/has-test
	$(PYTEST) -m "thorough and not exhaustive" $(ARGS)

test-exhaustive: $(ENV)/has-test
	$(PYTEST) -m exhaustive $(ARGS)

test-all: test test-thorough test-exhaustive

test-install: $(ENV)/has-package
	sh scripts/check_install.sh "$(abspath $(BIN))/python"

test-versions: $(VERSIONS_ENV)/has-versions
	sh scripts/check_versions.sh $(VERSIONS_ENV)/bin/python $(ARGS)

$(VERSIONS_ENV)/has-versions: pyproject.toml
	@sh scripts/make_env.sh "$(@D)" "$(PYTHON)" pytest jax==$(JAX) mujoco==$(MUJOCO) mujoco-mjx==$(MUJOCO)
	@touch $@

docs: $(ENV)/has-docs
	$(BIN)/python -m scripts.update_docs
	$(BIN)/mkdocs build --strict
	@echo "To read the manual: python3 -m http.server --bind 127.0.0.1 --directory build/site"

lint: $(ENV)-lint/has-lint
	$(<D)/bin/ruff check .
	$(<D)/bin/ruff format --check .
	$(<D)/bin/mypy

bench: $(ENV)/has-bench
	@mkdir -p $(RESULTS)/images
	$(BIN)/python benchmarks/run.py --json $(RESULTS)/benchmarks.json $(ARGS)
	$(BIN)/python benchmarks/plots.py $(RESULTS)/benchmarks.json $(RESULTS)/images

bench-quick: $(ENV)/has-bench
	$(BIN)/python benchmarks/run.py --only quick $(ARGS)

notebooks: $(ENV)/has-notebooks
	$(BIN)/jupyter execute --timeout=1800 $(ARGS) notebooks/*.ipynb
	$(BIN)/python examples/whole_body.py

test-ecosystem: $(ENV)-ecosystem/has-ecosystem
	$(ENV)-ecosystem/bin/python -m pytest -m "not exhaustive" tests/ecosystem $(ARGS)

# Apart, since these extras hold back JAX or NumPy, and the tests must run on the newest.
$(ENV)-ecosystem/has-ecosystem $(ENV)-lint/has-lint: pyproject.toml
	@sh scripts/make_env.sh "$(@D)" "$(PYTHON)"
	$(@D)/bin/python -m pip install -qq --editable ".[$(@F:has-%=%)]"
	@touch $@

$(ENV)/has-package: pyproject.toml
	@sh scripts/make_env.sh "$(ENV)" "$(PYTHON)"
	@touch $@

$(ENV)/has-test $(ENV)/has-docs $(ENV)/has-bench $(ENV)/has-notebooks: $(ENV)/has-%: $(ENV)/has-package
	$(BIN)/python -m pip install -qq --editable ".[$*]"
	@touch $@
