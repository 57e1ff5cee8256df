ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := Scripts
else
PYTHON ?= python3
BIN := bin
endif

ifneq ($(shell $(PYTHON) -c "import sys; print(sys.version_info >= (3, 14))"),True)
$(error Python 3.14 or later is needed, and $(PYTHON) is not. Name one, as in: make book PYTHON=python3.14)
endif
VERSION := $(shell $(PYTHON) -c "import sys; print('%d.%d' % sys.version_info[:2])")

VENV ?= .venv
RUN := $(VENV)/$(BIN)/python
PEERS := .venv-peers/$(BIN)/python
INSTALL := $(RUN) -m pip install -q -c requirements.txt
DONE = $(PYTHON) -c "open('$@', 'w')"

.PHONY: book pdf test calibrate lint bench pins data

book: $(VENV)/for-book
	$(RUN) -m matchinglaw build

pdf: $(VENV)/for-pdf
	$(RUN) -m matchinglaw build --pdf

test: $(VENV)/for-test
	$(RUN) -m pytest -n auto --maxprocesses 4 --dist worksteal $(TESTS)

calibrate: $(VENV)/for-book
	$(RUN) tests/calibration/run.py
	$(RUN) tests/calibration/paired.py

lint: $(VENV)/for-lint
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy lib

bench: $(VENV)/for-test .venv-peers/python-$(VERSION)
	$(RUN) tests/benchmarks/run.py

pins: $(VENV)/python-$(VERSION)
	$(RUN) -m pip install -q --upgrade uv
	$(RUN) -m uv pip compile pyproject.toml --all-extras --universal --upgrade --no-header --no-annotate -q -o requirements.txt

data: $(VENV)/for-book
	$(RUN) tests/data/derive.py

# The version in this file's name makes an environment afresh if another Python made it.
$(VENV)/python-$(VERSION):
	$(PYTHON) -m venv --clear $(VENV)
	@$(DONE)

$(VENV)/for-book: $(VENV)/python-$(VERSION) requirements.txt pyproject.toml
	$(INSTALL) -e .
	@$(DONE)

$(VENV)/for-test: $(VENV)/for-book
	$(INSTALL) -e ".[dask,pdf,test]"
	@$(DONE)

$(VENV)/for-pdf: $(VENV)/for-book
	$(INSTALL) -e ".[pdf]"
	@$(DONE)

$(VENV)/for-lint: $(VENV)/for-book
	$(INSTALL) -e ".[lint]"
	@$(DONE)

# For these pins, pip settles on an old pydantic that has no wheel for our Pythons. uv does not.
.venv-peers/python-$(VERSION): tests/benchmarks/requirements.txt
	$(PYTHON) -m venv --clear .venv-peers
	$(PEERS) -m pip install -q uv
	$(PEERS) -m uv pip install -q -r $<
	@$(DONE)
