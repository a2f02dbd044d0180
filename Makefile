PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 NUMBA_NUM_THREADS=1
# The tests start hundreds of processes, which would each compile the source anew.
PYTEST := $(ONE_THREAD) PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --dist loadfile --no-loadscope-reorder

.PHONY: run test pytest quick lint bench browser

run: $(VENV)/.installed
	$(BIN)/ood-explorer serve $(ARGS)

test: browser
	$(MAKE) -j2 pytest lint

# Three workers keep two cores busy, since a browser's tests often wait.
pytest: browser
	$(PYTEST) -n 3 $(ARGS)

quick: $(VENV)/.installed-dev
	$(PYTEST) -n 2 -m 'not slow' tests/core $(ARGS)

lint: $(VENV)/.installed-dev node_modules/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

bench: browser
	$(BIN)/python -m benchmarks $(ARGS)

browser: $(VENV)/.installed-dev node_modules/.installed
	command -v chromium || $(BIN)/playwright install chromium

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: name one, as in make run PYTHON=python3.12.")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -r requirements.txt -e .
	touch $@

$(VENV)/.installed-dev: requirements-dev.txt $(VENV)/.installed
	$(BIN)/pip install -r requirements-dev.txt
	touch $@

node_modules/.installed: package.json package-lock.json
	@command -v npm >/dev/null || { echo "Checking the JavaScript needs Node.js 18 or newer, with npm." >&2; exit 1; }
	npm ci --include=dev --ignore-scripts --no-audit --no-fund
	touch $@
