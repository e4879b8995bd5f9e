PYTHON ?= python3
VENV ?= .venv
# The extras that `make test` installs. Add pyro or encoder to test those too; each brings in torch.
EXTRAS ?= test,dask,japanese,thai,vietnamese,statistics
LOWEST ?= $(VENV)-lowest
BIN := $(VENV)/bin
PACKAGES := analysis cli corpus inference models
pytest = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(1)/pytest -n auto --maxprocesses 4 --dist loadfile $(PYTEST_ARGS)

.PHONY: demo test test-quick test-lowest lint docs tree

demo: $(VENV)/installed
	$(BIN)/crosstopic demo

test: $(VENV)/installed-$(EXTRAS)
	$(call pytest,$(BIN))

test-quick: PYTEST_ARGS += -m quick
test-quick: test

# The tests again, with each dependency at the lowest version that pyproject.toml allows.
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --system-certs --python $(LOWEST) \
		--resolution lowest-direct --editable ".[$(EXTRAS)]"
	$(call pytest,$(LOWEST)/bin)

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
