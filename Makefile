PYTHON ?= python3
BIN := .venv/bin
PIP ?= $(BIN)/python -m pip
# The install compiles nothing, so modules must be compiled once, on first use, and not by every process.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test lint pytest

setup: .venv/.installed

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) install --quiet --no-compile --editable ".[studio,test]"
	touch $@

demo: setup
	$(BIN)/python training/demo.py

test: lint pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

pytest: setup
	$(BIN)/pytest -q --numprocesses 3 --dist loadfile --no-loadscope-reorder
