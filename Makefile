PYTHON ?= python3
BIN := .venv/bin
# Tests start hundreds of interpreters, and without bytecode each would compile its imports again.
PYTEST := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
	$(BIN)/pytest -q -rfEs -n logical --maxprocesses 8 --dist worksteal

.PHONY: certificates demo docs examples test test-slow test-lowest test-newest test-windows test-slurm lint

demo: .venv/runs
	$(BIN)/repaudit check audits/mean.py

test: .venv/tests
	$(PYTEST) -m "not slow"

test-slow: .venv/tests
	$(PYTEST) -m slow

test-lowest test-newest test-windows: .venv/runs
	PYTHON=$(BIN)/python .ci/elsewhere $(@:test-%=%)

# As root, with Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
test-slurm: .venv/runs
	$(BIN)/python -m pip install --quiet --editable ".[dask]" dask-jobqueue cryptography
	$(BIN)/python tests/machines/on_slurm.py

certificates: .venv/tests
	$(BIN)/python audits/write_certificates.py

# Rewrites the outputs and pictures in the manual from real runs. Read the prose beside them too.
examples: .venv/tests
	REWRITE_EXAMPLES=1 $(PYTEST) tests/test_docs.py -k test_examples

# Any warning fails the build, and a broken link or anchor is one.
docs: .venv/docs
	$(BIN)/python docs/site/reference.py
	$(BIN)/sphinx-build --quiet --fresh-env --nitpicky --fail-on-warning --conf-dir docs/site . site

lint: .venv/tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/runs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/tests: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/runs

.venv/docs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[docs]"
	touch $@ .venv/runs
