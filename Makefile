# Each target sets up all that it needs, on a machine with only Python 3.11+ and make.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
OLDEST := .cache/oldest/requirements.txt
QUICK := $(addprefix tests/,core store beat runs worker delivery client)

.PHONY: demo up test quick pytest programs test-redis test-oldest test-servers test-model lint format bench chaos chaos-long soak test-upgrade fuzz clean

demo: $(INSTALLED)
	@$(BIN)/matins demo

up: $(INSTALLED)
	@$(BIN)/matins up

# Side by side, since mypy leaves a core idle for a minute.
test: $(INSTALLED)
	@$(MAKE) --no-print-directory -j2 lint pytest

quick: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow" $(QUICK)

pytest: programs
	$(BIN)/pytest -n 3 --dist worksteal

# Chromium and promtool, unless they are on PATH.
programs: $(INSTALLED)
	@$(BIN)/python -m tests.support.programs

test-redis: programs
	for version in 7.0 8; do \
	  $(BIN)/python -m matins.store.embedded.fetch .cache/redis-$$version "redis-server $$version.*" && \
	  PATH="$$PWD/.cache/redis-$$version/bin:$$PATH" $(BIN)/pytest -n 3 --dist worksteal || exit 1; \
	done

# The floors override what the tools in `dev` ask for.
test-oldest: programs
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .cache/oldest
	$(BIN)/uv pip compile --quiet --python $(BIN)/python --resolution lowest-direct --all-extras pyproject.toml > $(OLDEST)
	$(BIN)/uv pip install --quiet --compile-bytecode --python .cache/oldest -r $(OLDEST) --overrides $(OLDEST) --editable . --group dev
	.cache/oldest/bin/pytest -n 3 --dist worksteal

test-servers: $(INSTALLED)
	$(BIN)/pytest -m servers

test-model: $(INSTALLED)
	$(BIN)/pytest -m model --capture=tee-sys

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/python -m matins.core.settings.reference docs/reference/settings.md
	$(BIN)/matins schema > docs/jobs.schema.json

bench: $(INSTALLED)
	@$(BIN)/python -m compileall -q matins
	$(BIN)/python -m benchmarks

chaos: $(INSTALLED)
	$(BIN)/python -m tests.chaos

chaos-long: $(INSTALLED)
	$(BIN)/python -m tests.chaos --occurrences 100000 --faults 500 --jobs 80

soak: $(INSTALLED)
	$(BIN)/python -m tests.soak

test-upgrade: $(INSTALLED)
	$(BIN)/python -m tests.upgrade

# atheris is not in `dev`, since it has wheels for only some machines.
fuzz: $(INSTALLED)
	$(BIN)/uv pip install --quiet --python $(BIN)/python atheris
	$(BIN)/python -m tests.fuzz

clean:
	rm -rf .venv .cache .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Matins needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	@echo "Installing Matins into .venv ..."
	@test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet uv; }
	@$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[all]' --group dev
	@$(BIN)/python -m compileall -q matins
	@touch $@
