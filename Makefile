# make                          set up .venv: for training on a PC, for running on a board
# make runtime                  set up .venv for running only, on any machine
# make demo                     train on a synthetic sample, convert, and run the camera on a clip; or ARGS="--task detect"
# make train convert DATA=dir   also OUT=dir, ARCH=mobilenetv2, and ARGS="--size 128" for train
# make bundle BOARD=pi          one archive that installs the model on a Pi; or BOARD=jetson
# make compare DATA=dir         S-MobileNet against MobileNetV2 on your photos
# make reproduce DATASET=name   the paper's experiment: cifar10, cifar100 or imagenet; also DATA=dir
# make bench DATA=dir           against other small networks and runtimes; takes hours
# make test                     lint, types, import rules and the quick tests
# make test-slow                the tests that take long
# make test-boards              installs, systemd, Home Assistant and Arm runtimes, as near to a board as a PC gets

PYTHON = python3
DATA =
OUT = .
ARCH = smobilenet
ARGS =
DATASET = cifar10
BOARD = pi
BIN = .venv/bin
# A worker for each core, with one thread each.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --dist worksteal

# Folder names reach the commands through the environment, so that no character in them is special.
export SMOBILENET_DATA := $(value DATA)
export SMOBILENET_OUT := $(value OUT)

.PHONY: setup runtime demo train convert bundle compare reproduce bench test test-slow test-boards
.NOTPARALLEL:

setup: .venv/for-default

runtime: .venv/for-run

.venv/for-%: pyproject.toml edge/system/install.py
	$(PYTHON) device_scripts/install.py $*

demo: .venv/for-train
	@$(BIN)/smobilenet demo --out "$$SMOBILENET_OUT" $(ARGS)

train: .venv/for-train
	@$(BIN)/smobilenet train $${SMOBILENET_DATA:+"$$SMOBILENET_DATA"} --out "$$SMOBILENET_OUT" --arch $(ARCH) $(ARGS)

convert: .venv/for-train
	@$(BIN)/smobilenet convert "$$SMOBILENET_OUT/$(ARCH).pt" --out "$$SMOBILENET_OUT" $${SMOBILENET_DATA:+--data "$$SMOBILENET_DATA"}

bundle: .venv/for-run
	@$(BIN)/smobilenet bundle "$$SMOBILENET_OUT" --board $(BOARD) --out "$$SMOBILENET_OUT"

compare: .venv/for-train
	@$(BIN)/smobilenet compare $${SMOBILENET_DATA:+"$$SMOBILENET_DATA"} --out "$$SMOBILENET_OUT/compared" $(ARGS)

reproduce: .venv/for-train
	@$(BIN)/smobilenet reproduce $(DATASET) $${SMOBILENET_DATA:+--data "$$SMOBILENET_DATA"} --out "$$SMOBILENET_OUT/reproduced" $(ARGS)

# The other converters pin older packages, so they get an environment of their own, on top of .venv.
bench/venv/ready: .venv/for-train
	$(BIN)/python -m venv bench/venv
	$(BIN)/python -c 'import site; print(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")' \
	  > "$$(echo bench/venv/lib/*/site-packages)/project.pth"
	bench/venv/bin/pip install -e ".[bench]"
	touch $@

bench: bench/venv/ready
	@bench/venv/bin/python -m benchmarks.rivals $${SMOBILENET_DATA:+"$$SMOBILENET_DATA"} $(ARGS)

test-boards: .venv/for-test
	$(BIN)/pytest -m boards

test: .venv/for-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(PYTEST) -m 'not slow and not boards and not hardware'

test-slow: .venv/for-test
	$(PYTEST) -m slow
