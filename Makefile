BIN := .venv/bin

# pip would compile every module of every library. Python compiles only those that run, and must be free to keep them.
PIP_INSTALL := $(BIN)/pip install --quiet --no-compile
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test venv board lint pytest

install: .venv/.installed

# This runs every time. Replacing the environment also removes the stamps below.
venv:
	@sh scripts/make_venv.sh .venv

.venv/pyvenv.cfg: venv ;

.venv/.installed: pyproject.toml .venv/pyvenv.cfg
	$(PIP_INSTALL) --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(PIP_INSTALL) --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/python scripts/demo.py

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

board:
	sh scripts/board_python.sh .venv-board

pytest: .venv/.installed-dev
	$(BIN)/pytest --quiet -rs --numprocesses auto --maxprocesses 4 --dist worksteal

# The installers and mypy each use one core, so each runs beside something else.
test:
	$(MAKE) --jobs 2 .venv/.installed-dev board
	$(MAKE) --jobs 2 lint pytest
