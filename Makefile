PYTHON3 ?= python3
VENV := .venv
PYTHON := $(VENV)/bin/python
# The tests mostly wait, so there are more workers than cores. tests/conftest.py orders the files.
WORKERS ?= 6
PYTEST := $(PYTHON) -m pytest -q -n $(WORKERS) --dist loadfile --no-loadscope-reorder
PEERS := tests/peers tests/runners/celery
# Without bytecode, each process that a test starts would compile sproxy anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-peers lint compat bench

demo: $(VENV)/ready
	$(VENV)/bin/sproxy --lab 'router*' net.arp --out human
	$(VENV)/bin/sproxy --lab -L router1,switch1 net.load_config text='ntp server 192.0.2.123' --test --out human

test: $(VENV)/ready
	$(PYTEST) $(addprefix --ignore=,$(PEERS)) $(ARGS)

test-peers: $(VENV)/ready
	$(PYTEST) $(PEERS) $(ARGS)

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
