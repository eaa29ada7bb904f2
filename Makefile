PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet -c constraints.txt

.PHONY: demo test lint benchmark

demo: .venv/core.installed
	$(BIN)/vlplab demo

test: .venv/all.installed
	$(BIN)/pytest -n auto --maxprocesses 4

lint: .venv/all.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/all.installed
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/all.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e ".[all,dev]"
	touch $@
