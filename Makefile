VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
ENGINES ?= qlattice
MARKERS ?= not slow
BIN := .venv/bin
# pip would spend a minute compiling modules that are never imported.
INSTALL := $(if $(shell command -v uv),uv pip install --python $(BIN)/python,$(BIN)/python -m pip install --no-compile)
COMPILE := $(BIN)/uv pip compile -q --no-header --no-annotate
UPGRADE ?= --upgrade
PLATFORMS := x86_64-pc-windows-msvc aarch64-apple-darwin x86_64-apple-darwin aarch64-manylinux_2_36

.PHONY: install install-dev run test test-all lint requirements check-platforms

install: .venv/installed
install-dev: .venv/installed-dev

$(BIN)/python:
	$(PYTHON) -m venv .venv || uv venv --seed .venv || { echo "StrokeLab needs Python $(VERSION), or uv to fetch it."; exit 1; }

# The rest of StrokeLab works without an engine, so a failure there is shown and make continues.
.venv/installed: requirements.txt pyproject.toml $(wildcard assets/engines/*.txt) | $(BIN)/python
	$(INSTALL) -r requirements.txt
	$(INSTALL) --no-deps -e .
	-$(if $(ENGINES),$(BIN)/strokelab install $(ENGINES))
	touch $@

.venv/installed-dev: tests/requirements.txt .venv/installed
	$(INSTALL) -r tests/requirements.txt
	touch $@

run: install
	$(BIN)/strokelab app $(if $(PORT),--port $(PORT))

# The browser tests share one server, so they stay together on one of the two workers.
test: install-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadgroup -m "$(MARKERS)" $(TESTS)

test-all:
	$(MAKE) test MARKERS=

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

# The app and the dev group are resolved together first, so that their two files agree. `UPGRADE=` keeps current pins.
# alibi's spaCy imports click without requiring it.
requirements:
	cat requirements.txt tests/requirements.txt >.venv/pins.txt
	$(COMPILE) --universal $(UPGRADE) pyproject.toml --group dev -o .venv/pins.txt
	$(COMPILE) --universal --upgrade -c .venv/pins.txt pyproject.toml -o requirements.txt
	$(COMPILE) --universal --upgrade -c .venv/pins.txt --group dev -o tests/requirements.txt
	echo 'feyn>=3.5,<4' | $(COMPILE) --universal $(UPGRADE) - --python-version 3.11 -o assets/engines/qlattice.txt
	printf 'alibi==0.9.6\nclick\n' | $(COMPILE) --universal $(UPGRADE) - --python-version 3.11 -o assets/engines/alibi.txt

# Every pin must have a wheel on each platform, except two packages of pure Python.
check-platforms: install
	for platform in $(PLATFORMS); do \
		$(COMPILE) requirements.txt tests/requirements.txt --python-platform $$platform --python-version $(VERSION) \
			--only-binary :all: --no-binary lime --no-binary autograd-gamma >/dev/null || exit 1; \
	done
