PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# Each test file stays in one process, so its servers and reference posteriors are set up once.
PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

.PHONY: install demo test lint lock benchmark

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements-dev.txt uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --requirement requirements-dev.txt --editable .
	touch $@

demo: install
	$(BIN)/coexpo example demo
	$(BIN)/coexpo fit demo/simulated_births.csv --spec demo/births.json --show curves,modification --out demo/results

test: install
	$(BIN)/python -c "from coexpo.mcmc.compiling import compile_all; compile_all()"
	$(PYTEST) $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --extra dev \
		--constraint requirements.txt -o requirements-dev.txt

benchmark: install
	$(BIN)/uv venv --quiet --allow-existing benchmarks/.peers
	$(BIN)/uv pip install --quiet --python benchmarks/.peers --compile-bytecode --requirement benchmarks/peers/requirements.txt
	$(BIN)/python -m benchmarks.compare --python benchmarks/.peers/bin/python $(ARGS)
