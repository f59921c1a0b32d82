# Each target makes the virtual environment that it needs. `make test VENV=path` uses yours.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# CUTLASS's headers always come from a wheel, and nvcc where the machine has none.
EXTRAS = dev$(if $(shell command -v nvcc),,$(comma)cuda)
comma = ,
BUNDLE = $(wildcard .gpu-bundle)

.PHONY: demo test sweep variants fuzz gpu gpu-bundle lint

demo: .venv-demo/installed
	.venv-demo/bin/opgen build ops.yaml
	.venv-demo/bin/python -m examples.demo

# A tensor-core compile takes 4 GB, so a large machine still gets few workers.
test: $(VENV)/installed
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal $(TESTS)

# Every float32, then the conversions' tests vectorised for this machine, for AVX2 and for Arm.
sweep: $(VENV)/installed
	$(BIN)/pytest tests/include/sweep_float32.py
	for target in native x86-64-v3 armv8-a; do \
	  CAST_TEST_TARGET=$$target $(BIN)/pytest tests/include/test_convert.py || exit; \
	done

# Every default tile of the CUDA GEMM through nvcc. It needs no GPU.
variants: $(VENV)/installed
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 tests/cuda/every_variant.py $(TESTS)

# Ten minutes each on the spec, schema and expression parsers, and all that follows them.
fuzz: $(VENV)/installed
	$(BIN)/python -m pip install --quiet atheris
	for target in spec schema expression; do \
	  $(BIN)/python -m tests.fuzz.targets $$target -max_total_time=600 -max_len=2500 || exit; \
	done

# With a bundle it needs no network, and takes the machine's own Python and PyTorch.
gpu: $(if $(BUNDLE),,$(VENV)/installed)
	$(if $(BUNDLE),$(PYTHON),$(BIN)/python) -m tests.gpu.run $(PARTS)

gpu-bundle: $(VENV)/installed
	$(BIN)/python -m tests.gpu.bundle

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/black --check --quiet --diff .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/opgen build ops.yaml --check

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[$(EXTRAS)]'
	touch $@
