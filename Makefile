PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test quick lint

install: .venv/installed

demo: .venv/installed
	$(BIN)/outfitter demo

test: .venv/installed
	$(BIN)/pytest -n 2

quick: .venv/installed
	$(BIN)/pytest -n 2 -m "not cluster"

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Outfitter needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
