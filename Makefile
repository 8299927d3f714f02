# Every target creates .venv if it has to. Choose the interpreter with `make PYTHON=python3.12`.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
TYPED := stripelint $(wildcard benchmarks scripts)

.PHONY: demo test test-slow lint

# The findings are the point of the demo. With --exit-zero, only a failure of the linter fails it.
demo: $(VENV)/.installed
	@$(BIN)/stripelint --exit-zero examples/shop

# Each example application has its own settings, so its tests get a process of their own.
test: export PYTHONUTF8 = 1
test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile -m "not slow"
	@set -e; for app in examples/*_app; do (cd $$app && $(CURDIR)/$(BIN)/python -m pytest -q -pno:asyncio); done

test-slow: export PYTHONUTF8 = 1
test-slow: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -q --numprocesses auto --maxprocesses 4 -m slow

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict $(TYPED)
	$(BIN)/lint-imports

# Depends on pip, not python: `venv` leaves python behind when it fails to install pip.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("stripelint needs Python 3.11 or later; try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/.installed
