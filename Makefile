PYTHON3 ?= python3
VENV := .venv
PYTHON := $(VENV)/bin/python

.PHONY: demo test lint compat bench

demo: $(VENV)/ready
	$(VENV)/bin/sproxy --lab 'router*' net.arp --out human
	$(VENV)/bin/sproxy --lab -L router1,switch1 net.load_config text='ntp server 192.0.2.123' --test --out human

test: $(VENV)/ready
	$(PYTHON) -m pytest -q -n auto --dist loadfile $(ARGS)

lint: $(VENV)/ready
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy --strict
	$(VENV)/bin/lint-imports --no-cache

compat: $(VENV)/ready
	$(PYTHON) tests/compat/matrix.py

bench: $(VENV)/ready
	$(PYTHON) -m benchmarks.run $(ARGS)

$(VENV)/ready: pyproject.toml
	$(PYTHON3) -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --editable '.[dev]'
	touch $@
