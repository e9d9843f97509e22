PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test recordings lint installs bench fuzz paper learning atari smax

demo: .venv/.graphviz
	$(BIN)/xrl demo

test: .venv/.dev
	$(BIN)/pytest -q -n 2

recordings: .venv/.dev
	EVERY_RECORDING=1 $(BIN)/pytest -q -n 2 tests/conformance/test_btcpp_recordings.py

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

installs:
	PYTHON=$(PYTHON) .ci/installs

bench: .venv/.dev .venv/.bench .venv/pogema
	$(BIN)/python benchmarks/running.py
	$(BIN)/python benchmarks/exports.py
	$(BIN)/python benchmarks/proofs.py
	$(BIN)/python benchmarks/fitting.py
	$(BIN)/python benchmarks/conversions.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/over_time.py
	$(BIN)/python benchmarks/chances.py
	$(BIN)/python benchmarks/mutants.py
	$(BIN)/python benchmarks/simulator.py .venv/pogema/bin/python
	$(BIN)/python benchmarks/path_finding.py

fuzz: .venv/.dev
	for parser in policy spec xml table map; do $(BIN)/python benchmarks/fuzz.py $$parser || exit 1; done

paper: .venv/.graphviz
	$(BIN)/python benchmarks/paper.py

learning: .venv/.dev
	$(BIN)/python benchmarks/control.py
	$(BIN)/python benchmarks/subgoals.py

atari: .venv/.dev
	$(BIN)/python benchmarks/atari.py

smax: .venv/smax
	.venv/smax/bin/python benchmarks/smax.py

# JaxMARL is large and has pins of its own, so it gets an environment of its own.
.venv/smax: | $(BIN)/python
	$(PYTHON) -m venv $@ && $@/bin/pip install --quiet jaxmarl==0.2.0 $(shell grep ^torch= constraints.txt) --editable '.[graphviz]' || (rm -rf $@; false)

# POGEMA pins old releases, so it gets an environment of its own.
.venv/pogema: | $(BIN)/python
	$(PYTHON) -m venv $@ && $@/bin/pip install --quiet pogema || (rm -rf $@; false)

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra of pyproject.toml.
.venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[$*]'
	touch $@
