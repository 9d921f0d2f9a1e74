PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint browser

run: .venv/run-ready
	$(BIN)/edgewise demo $(ARGS)

test: .venv/dev-ready browser
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

# The page's checks need Node 20 or later.
lint: .venv/dev-ready node_modules/.package-lock.json
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy
	npm run --silent check

browser: .venv/dev-ready
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| $(BIN)/playwright install --with-deps chromium

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Edgewise needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/run-ready: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --disable-pip-version-check --editable .
	touch $@

.venv/dev-ready: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --disable-pip-version-check --editable '.[dev]'
	touch $@ .venv/run-ready

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --no-audit --no-fund
