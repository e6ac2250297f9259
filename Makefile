# Each target sets up what it needs. PYTHON is the first 3.11 or newer found, unless you name one.
PORT ?= 19092
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
python = $(or $(PYTHON),$(error Python 3.11 or newer is needed; name one with PYTHON=/path/to/python))

.PHONY: demo test test-quick test-lowest broker bench lint
.NOTPARALLEL:

demo: .venv/installed-fast
	.venv/bin/threshold-monitor demo $(ARGS)

test: .venv/installed-dev
	.venv/bin/pytest --numprocesses 3 --dist loadfile $(ARGS)

test-quick: .venv/installed-dev
	.venv/bin/pytest --quick --numprocesses 2 --dist loadfile $(ARGS)

test-lowest: .venv-lowest/installed
	.venv-lowest/bin/pytest --quick --numprocesses 2 --dist loadfile $(ARGS)

broker: | .venv/bin/pip
	.venv/bin/python -m tests.servers.broker --port $(PORT)

bench: .venv/installed-bench
	.venv/bin/python -m benchmarks $(ARGS)

lint: .venv/installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

.venv/bin/pip:
	$(python) -m venv .venv

# The stem names the extra to install, beside `fast`.
.venv/installed-%: pyproject.toml constraints.txt | .venv/bin/pip
	@echo "Installing into .venv; the first time takes a minute"
	@.venv/bin/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[fast,$*]'
	@touch $@

# Each `name>=version` of pyproject.toml is held at that version. What those need in turn is the newest.
.venv-lowest/installed: pyproject.toml
	$(python) -m venv --clear .venv-lowest
	sed -E 's/\[[a-z0-9,]*\]>=/>=/' $< | grep -oE '[A-Za-z0-9_-]+>=[0-9.]+' | sed 's/>=/==/' > .venv-lowest/lowest.txt
	.venv-lowest/bin/pip install --quiet --disable-pip-version-check --no-compile \
		--constraint .venv-lowest/lowest.txt --editable '.[fast,dev]'
	@touch $@
