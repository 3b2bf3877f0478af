# Each target first sets up what it needs, which on Debian or Ubuntu is everything.
PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
APT = $$([ $$(id -u) = 0 ] || echo sudo) env DEBIAN_FRONTEND=noninteractive apt-get
C_SOURCES = $(shell find runtime_c targets tests bench -name '*.[ch]' -o -name '*.cpp')

# The tests start Python hundreds of times, and would compile spikec anew each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test bench soak lint format setup test-tools

demo: setup
	$(BIN)/spikec demo

# Each worker has a core, and a numeric library's own threads would only spin beside the others.
test: setup test-tools
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=auto --dist=worksteal $(PYTEST_ARGS)

# SPIKEC_DATA is the folder of public data sets; PARTS picks some of the table's parts.
bench: setup
	$(BIN)/python bench/headline.py "$(SPIKEC_DATA)" $(PARTS)

soak: setup
	OMP_NUM_THREADS=1 $(BIN)/python bench/soak.py $(SOAK_ARGS)

# mypy and import-linter cannot see through an editable install, so they get a built tree.
lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(C_SOURCES)
	rm -rf build/lint
	$(BIN)/python -c 'import setuptools; setuptools.setup()' --quiet build_py --build-lib build/lint
	cd build/lint && ../../$(BIN)/mypy --config-file ../../pyproject.toml \
		--cache-dir ../../.mypy_cache --num-workers auto spikec
	cd build/lint && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache

format: .venv/installed
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/clang-format -i $(C_SOURCES)

setup: .venv/installed
	@$(BIN)/spikec setup

# What only the tests of exported libraries need.
test-tools:
	@command -v cmake >/dev/null && command -v arduino-builder >/dev/null && \
		command -v clang >/dev/null && command -v riscv64-unknown-elf-gcc >/dev/null || { \
		$(APT) update; $(APT) install --yes --no-install-recommends \
		cmake arduino-builder clang gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf; }

.venv/installed: pyproject.toml constraints.txt .python-version
	@command -v $(PYTHON) >/dev/null || { \
		echo "spikec needs $(PYTHON); install it, or name it: make PYTHON=PATH" >&2; false; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { \
		$(APT) update; $(APT) install --yes $(notdir $(PYTHON))-venv; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@# With their dependencies these would bring torchvision and an older nir.
	$(BIN)/pip install --quiet --constraint constraints.txt --no-deps norse sinabs spikingjelly \
		qualia-codegen-core qualia-codegen-plugin-snn
	touch $@
