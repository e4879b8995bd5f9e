PYTHON ?= python3
VENV ?= .venv
# The extras that `make test` installs. Add pyro or encoder to test those too; each brings in torch.
EXTRAS ?= test,dask,japanese,thai
BIN := $(VENV)/bin
PACKAGES := analysis cli corpus inference models

.PHONY: demo test test-quick lint docs tree

demo: $(VENV)/installed
	$(BIN)/crosstopic demo

test: $(VENV)/installed-$(EXTRAS)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(PYTEST_ARGS)

test-quick: PYTEST_ARGS += -m quick
test-quick: test

lint: $(VENV)/installed-lint tree
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/installed-docs tree
	$(BIN)/mkdocs build --strict

# Type checkers and editors look for folders under the name that they are imported by.
tree:
	mkdir -p build/tree/crosstopic
	for package in $(PACKAGES); do ln -sfn ../../../$$package build/tree/crosstopic/$$package; done

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
