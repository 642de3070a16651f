# Every target sets up what it needs, in .tools/ (uv) and .venv/ (the locked packages).
# ARGS goes to the command: make test ARGS="-k inventory"

PYTHON ?= python3
UV ?= .tools/bin/uv
BIN := .venv/bin
SYNC := $(UV) sync --frozen --inexact --compile-bytecode --no-default-groups
UV_IF_OURS := $(filter .tools/%,$(UV))

.PHONY: help run demo extras test soak lint format bench lock bytecode
.NOTPARALLEL:
.PRECIOUS: .venv/.has-%

help: ## List the targets
	@sed -n 's/^\([a-z%-]*\):.*## /\1 /p' Makefile | sed 's/%/NAME/' | while read -r t d; do printf 'make %-11s %s\n' "$$t" "$$d"; done

run: .venv/.has-run bytecode ## Load the files in staging/do
	$(BIN)/channel run $(ARGS)

demo: .venv/.has-run bytecode ## Load a made-up network into channel-demo/ and show results
	$(BIN)/channel demo $(ARGS)
	@echo 'To have `channel` on your path: . $(BIN)/activate' >&2

extras: .venv/.has-run $(UV_IF_OURS) ## Add the dashboard, charts and the other extras to .venv
	$(SYNC) --all-extras

test: .venv/.has-dev bytecode ## Run the tests on every core
	PYTHONPATH=tests $(BIN)/pytest -n auto --dist worksteal -p crashes.skipped -rfE $(ARGS)

soak: .venv/.has-dev bytecode ## Load through 500 kills, a full disk and damaged files
	PYTHONPATH=tests $(BIN)/python -m crashes.soak $(ARGS)

lint: .venv/.has-dev $(UV_IF_OURS) ## Check style, types and the lock file
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(UV) lock --check

format: .venv/.has-dev ## Lay out the code
	$(BIN)/ruff format

bench: .venv/.has-bench bytecode ## Race against Polars, DuckDB and ClickHouse
	$(BIN)/python tests/benchmarks/race.py $(ARGS)

bench-%: tests/benchmarks/%.py .venv/.has-bench bytecode ## Run tests/benchmarks/NAME.py, as in bench-engine
	$(BIN)/python $< $(ARGS)

lock: $(UV_IF_OURS) ## Bring uv.lock in line with pyproject.toml
	$(UV) lock $(ARGS)

# uv compiles what it installs, but the package itself runs from the checkout.
bytecode: .venv/.has-run
	@$(BIN)/python -m compileall -q channel

.venv/.has-run: pyproject.toml uv.lock | $(UV_IF_OURS)
	$(SYNC)
	@touch $@

.venv/.has-%: pyproject.toml uv.lock | $(UV_IF_OURS)
	$(SYNC) --all-extras --group $*
	@touch $@ .venv/.has-run

.tools/bin/uv:
	@$(PYTHON) -m venv --clear .tools || { \
		echo "This needs Python's venv module. On Debian: apt-get install python3-venv" >&2; exit 1; }
	.tools/bin/python -m pip install --quiet --disable-pip-version-check 'uv==0.14.*'
