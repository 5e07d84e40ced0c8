PYTHON ?= python3
# The serial port and the board profile, for flash and deploy.
PORT ?= auto
BOARD ?= generic-s3
# 0 leaves all training code out of what build and deploy make.
TINY_AI_TRAINING_ENABLED ?= 1
export TINY_AI_TRAINING_ENABLED

BIN := .venv/bin
STUBS := .venv/stubs
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo -n)

.PHONY: demo flash build deploy test lint typecheck tools screenshot

demo: .venv/installed
	$(BIN)/chipfit train firmware/examples/iris.csv

flash: .venv/installed
	$(BIN)/chipfit flash --port $(PORT) --board $(BOARD)

build: .venv/installed
	$(BIN)/chipfit build --out build

deploy: .venv/installed
	$(BIN)/chipfit deploy --port $(PORT)

test: .venv/installed-dev tools
	TINY_AI_TRAINING_ENABLED=1 $(BIN)/pytest -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check

typecheck: .venv/installed-dev $(STUBS)
	$(BIN)/pyright --project pyproject.toml
	$(BIN)/pyright --project firmware

# $(call provide,PROGRAM,PACKAGE). The tests that need a missing program say so themselves.
provide = command -v $(1) >/dev/null \
	|| { echo "Installing $(2)"; $(AS_ROOT) sh -c 'apt-get update && apt-get install -y $(2)' >/dev/null; } \
	|| echo "Could not install $(1). On Debian or Ubuntu: sudo apt-get install $(2)"

tools:
	@$(call provide,qemu-xtensa,qemu-user)
	@$(call provide,llvm-mc-22,llvm-22)
	@$(call provide,valgrind,valgrind)
	@$(call provide,chromium,chromium)

screenshot: .venv/installed-dev tools
	$(BIN)/python tests/studio/screenshot.py docs/studio.png

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

# Apart from the other packages, whose standard library they would hide.
$(STUBS): | $(BIN)/pip
	$(BIN)/pip install --quiet --target $@ 'micropython-esp32-stubs==1.29.*'
