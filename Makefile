# `make demo`, `make test` and `make lint` each set up what they need, in .venv.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
DEVELOP := $(BIN)/maturin develop --release --locked
ACTIONLINT := .venv/actionlint/bin/actionlint
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)
ENGINE := python/ordfuse/_core.abi3.so

# rustup's folder, for a shell that was opened before Rust was installed.
export PATH := $(PATH):$(HOME)/.cargo/bin
export VIRTUAL_ENV := $(CURDIR)/.venv
# maturin refuses to choose between two active environments.
unexport CONDA_PREFIX

.PHONY: demo test test-rust test-python site lint check-install check-lowest clean cargo
.NOTPARALLEL:

demo: .venv/has-ordfuse
	@$(BIN)/ordfuse demo

test: test-rust test-python

# In release mode, to share the compiled dependencies with the engine.
test-rust: | cargo
	cargo test --release --locked

test-python: .venv/has-ordfuse .venv/has-test-tools
	r-bridge/tools/with-r $(BIN)/python $(BIN)/python -m pytest $(PYTEST_ARGS)

site: .venv/has-test-tools
	$(BIN)/mkdocs build --strict

lint: .venv/has-test-tools $(ACTIONLINT) | cargo
	cargo fmt --check
	PYO3_PYTHON="$(CURDIR)/$(BIN)/python" \
	  cargo clippy --locked --all-targets --all-features -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	r-bridge/tools/with-r $(BIN)/python r-bridge/tools/lint
	$(ACTIONLINT)
	$(BIN)/mkdocs build --strict --quiet

check-install: .venv/has-maturin
	.ci/check-install

check-lowest: .venv/has-ordfuse
	$(PIP) uv
	.ci/check-lowest

clean:
	rm -rf .venv .r-env target dist site $(ENGINE)

cargo:
	@command -v cargo >/dev/null || { \
	  echo "ordfuse needs Rust to build, and cargo was not found. Get it from https://rustup.rs" >&2; \
	  exit 1; }

$(ACTIONLINT): | .venv/has-maturin
	@test -n "$(CONDA)" || { echo "make lint needs micromamba, mamba or conda." >&2; exit 1; }
	"$(CONDA)" create --yes --quiet --prefix "$(CURDIR)/.venv/actionlint" \
	  --override-channels --channel conda-forge actionlint

.venv/has-maturin: | cargo
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10))' || { \
	  echo "ordfuse needs Python 3.10 or later. Name one: make PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv .venv
	$(PIP) "pip>=25.1" "maturin>=1.9.4,<2"
	@touch $@

.venv/has-ordfuse: .venv/has-maturin pyproject.toml Cargo.toml Cargo.lock $(shell find rust -name '*.rs')
	@echo "Installing the dependencies and building the engine. The first time takes a few minutes."
	PIP_QUIET=1 $(DEVELOP)
	@touch $@

.venv/has-test-tools: pyproject.toml | .venv/has-ordfuse
	PIP_QUIET=1 $(DEVELOP) --extras files,sklearn,sql
	$(PIP) --group test --group lint --group docs
	@touch $@
