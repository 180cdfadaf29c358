PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Packages are compiled as they are first imported, which is quicker than compiling them all.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench

demo: $(VENV)/.base
	$(BIN)/toolscout demo

test: $(VENV)/.test
	$(BIN)/pytest --numprocesses=2 --dist=loadfile

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable '.[test]'
	touch $@

$(VENV)/.lint: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable '.[test,lint]'
	touch $@ $(VENV)/.test

# The peers bring PyTorch, so they get an environment of their own. Options go in BENCH="...".
bench: .venv-bench/.ready
	.venv-bench/bin/python -m benchmarks.peers $(BENCH)

.venv-bench/.ready: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet --no-compile --requirement benchmarks/requirements.txt --editable .
	touch $@
