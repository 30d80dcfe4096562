PYTHON ?= python3
BIN := .venv/bin
CORE := .venv/.core
READY := .venv/.ready
PIP := $(BIN)/python -m pip install --quiet --no-compile
COMPILE := $(BIN)/python -m compileall -qq -j0 .venv/lib src backends experiments

.PHONY: install system-deps figures paper-figures notebooks test soak hardship fuzz conformance installs lint bench measurements

install: $(READY)

# `make figures` needs only some of the packages, so they are installed first, by themselves.
$(CORE): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) --constraint requirements.txt hatchling editables
	$(PIP) --constraint requirements.txt --no-build-isolation --editable ".[service,apps]"
	-$(COMPILE)
	touch $@

$(READY): $(CORE)
	$(PIP) --requirement requirements.txt
	-$(COMPILE)
	touch $@

# What the backends other than `sim` need, on Debian. The firmware also needs cargo, to fetch blst.
SUDO := $(shell test "$$(id -u)" = 0 || echo sudo)
PACKAGES := swtpm softhsm2 libusb-1.0-0 gcc libc6-dev clang libclang-rt-dev valgrind \
	gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm fuse3 gocryptfs bonnie++ sqlite3 git \
	chromium oathtool gnupg gpgv openssl openssh-client

system-deps:
	$(SUDO) apt-get update --quiet
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends $(PACKAGES)

figures: $(CORE)
	$(BIN)/pinfold reproduce --out out

# Refreshes the metered counts and the committed figures, which tests hold to the code.
paper-figures: $(READY)
	$(BIN)/python -m pinfold.models.fitting
	$(BIN)/pinfold reproduce --out out --instructions
	$(BIN)/pinfold reproduce cks --out out --full
	$(BIN)/pinfold reproduce scaletrust --out out --set requests=480 --set runs=3 --set pairs=101
	for paper in safetypin holepunch larch cks scaletrust; do \
		mkdir -p paper_figures/$$paper && cp out/$$paper/*.svg out/$$paper/*.csv paper_figures/$$paper/ || exit; \
	done

# After a change to code that an enclave imports, so that later releases trust the stores made now.
measurements: $(READY)
	$(BIN)/python -c "from pinfold.cks import client; from pinfold.scaletrust import session; \
		from pinfold.hardware.enclave.trust import release; release(client.PROGRAM, session.PROGRAM)"

# Opens a copy, so that the notebooks in git stay unexecuted.
notebooks: $(READY)
	test -d my-notebooks || $(BIN)/pinfold notebooks my-notebooks
	$(BIN)/jupyter lab --allow-root my-notebooks

test: $(READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Ten thousand seeded fault schedules, of which `make test` runs thirty; and a long differential test.
soak: $(READY)
	PINFOLD_SCHEDULES=10000 PINFOLD_SHARDS=20 $(BIN)/pytest --numprocesses auto \
		tests/simulation/test_faults.py::test_seeded_fault_schedules
	$(BIN)/pinfold device difftest host --commands 100000

# Each command with a full disk, a read-only folder, Ctrl-C and odd paths. It needs root, to mount.
hardship: $(READY)
	PINFOLD_HARDSHIP=1 $(BIN)/pytest tests/hardship

# Every parser, for ten minutes of CPU time a target. Or: make fuzz FUZZ="--seconds 60 frames"
fuzz: $(READY)
	$(BIN)/python -m pip install --quiet atheris==3.0.0
	PYTHONPATH=tests $(BIN)/python -m fuzz $(FUZZ)

# Holepunch on a real mount, as root: fsx, pjdfstest, and a clone of this repository, built and deleted.
TOOLS := .venv/tools

conformance: $(READY)
	cargo install --quiet --root $(TOOLS) fsx@0.3.2 pjdfstest@0.2.2
	PATH="$(CURDIR)/$(TOOLS)/bin:$$PATH" PINFOLD_CONFORMANCE=1 $(BIN)/pytest tests/holepunch/test_conformance.py

# A wheel, an sdist and a git URL, each in a clean environment. docs/install.md has the options.
installs: $(READY)
	$(BIN)/python tests/install/check.py $(OPTIONS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/pinfold bench
