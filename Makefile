# Each target installs what it needs into an environment under .envs/, made with the newest
# Python that works here. To choose one: make test PYTHON=python3.11
PYTHON ?=
ENV := .envs/$(if $(PYTHON),$(subst /,_,$(PYTHON)),default)
BIN := $(ENV)/bin

.PHONY: demo test lint bench notebooks test-ecosystem

demo: $(ENV)/has-package
	@$(BIN)/python examples/demo.py

test: $(ENV)/has-test
	$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal $(ARGS)

lint: $(ENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(ENV)/has-bench
	$(BIN)/python benchmarks/run.py $(ARGS)

notebooks: $(ENV)/has-notebooks
	$(BIN)/jupyter execute --timeout=1800 $(ARGS) notebooks/*.ipynb

test-ecosystem: $(ENV)-ecosystem/has-ecosystem
	$(ENV)-ecosystem/bin/python -m pytest tests/ecosystem $(ARGS)

# Apart, since its packages bring their own wishes for versions.
$(ENV)-ecosystem/has-ecosystem: pyproject.toml
	@sh scripts/make_env.sh "$(@D)" "$(PYTHON)"
	$(@D)/bin/python -m pip install --quiet --editable ".[ecosystem]"
	@touch $@

$(ENV)/has-package: pyproject.toml
	@sh scripts/make_env.sh "$(ENV)" "$(PYTHON)"
	@touch $@

$(ENV)/has-test $(ENV)/has-lint $(ENV)/has-bench $(ENV)/has-notebooks: $(ENV)/has-%: $(ENV)/has-package
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
