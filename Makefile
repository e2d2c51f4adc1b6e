# Everything is installed into .venv, from the pins in requirements/.

PYTHON ?= $(shell for python in python3 python3.11 python3.12 python3.13 python3.14 python; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
CORPUS ?= ../shared/corpus
CLIS ?= $(or $(CODING_CLIS),$(HOME)/.cache/skillbook-ci/clis)
BIN := .venv/bin
PROVIDERS := azure bedrock google
UV = $(or $(shell uv --version >/dev/null 2>&1 && echo uv),$(BIN)/uv)
PIN = $(UV) pip compile --quiet --universal --python-version 3.11 --custom-compile-command "make pins"

.PHONY: run test test-all test-image test-llama lint bench faults pins

run: .venv/run.installed
	$(BIN)/skillbook dev $(ARGS)

# Three at a time even on two cores, since many tests wait for a process or a clock. A fourth can make an ack late.
# Each takes a run of neighbouring tests, so that a folder's imports are paid for once.
TESTS := $(BIN)/pytest -n 3 --dist worksteal

test: .venv/dev.installed
	$(TESTS) -m "not slow" $(ARGS)

# Also the slow ones: installs, the browser, release data, fault runs and other people's programs.
test-all: .venv/dev.installed
	$(TESTS) $(ARGS)

# Builds the image with buildah, and runs each service of docker-compose.yml from it. Needs root, and takes EXTRAS.
test-image: .venv/dev.installed
	@.ci/test-image $(ARGS)

# Against llama.cpp's server and a real small model. To use your own, set LLAMA_SERVER, LLAMA_GGUF or both.
test-llama: .venv/dev.installed
	@exports=$$(.ci/install-llama) && eval "$$exports" && $(BIN)/pytest -n auto --maxprocesses 4 tests/llama $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev.installed .venv/bench.installed
	@.ci/install-clis "$(CLIS)" >/dev/null
	CODING_CLIS="$(CLIS)" $(BIN)/python -m benchmarks.turns $(CORPUS) $(ARGS)

faults: .venv/dev.installed
	$(BIN)/python -m tests.faults $(ARGS)

# Keeps the versions that still fit. To move them all on: make pins ARGS=--upgrade
pins: | .venv/pyvenv.cfg
	$(PIN) $(ARGS) pyproject.toml -o requirements/run.txt
	$(PIN) $(ARGS) pyproject.toml --no-annotate -c requirements/run.txt --extra dev $(PROVIDERS:%=--extra %) -o requirements/dev.txt
	$(PIN) $(ARGS) pyproject.toml --no-annotate -c requirements/dev.txt --extra bench -o requirements/bench.txt

# uv installs in seconds. pip is the second try, because only pip reads the mirror that pip.conf may name.
.venv/%.installed: requirements/%.txt pyproject.toml | .venv/pyvenv.cfg
	@echo "Installing $< into .venv"
	@$(UV) pip install --quiet --python $(BIN)/python -r $< -e . || \
		{ $(BIN)/python -m ensurepip >/dev/null && $(BIN)/python -m pip install --quiet -r $< -e .; }
	@touch $@

.venv/pyvenv.cfg:
	@test -n "$(PYTHON)" || { echo "Skillbook needs Python 3.11 or later. Install it, or name it: make PYTHON=..." >&2; exit 1; }
	@echo "Creating .venv"
	@if uv --version >/dev/null 2>&1; then $(PYTHON) -m venv --without-pip .venv; \
		else $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet --disable-pip-version-check uv; fi || \
		{ rm -f $@; exit 1; }
