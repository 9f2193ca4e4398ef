PYTHON ?= python3
# A second Python gets an environment of its own, such as .venv-3.14.
VERSION_OF = $(shell $(1) -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null)
ASKED := $(if $(filter file,$(origin PYTHON)),,$(call VERSION_OF,$(PYTHON)))
FIRST := $(call VERSION_OF,.venv/bin/python)
VENV := .venv$(and $(FIRST),$(filter-out $(FIRST),$(ASKED)),-$(ASKED))
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: install up demo test quick lint model benchmark schemas constraints

install: $(INSTALLED)
	@sh scripts/install-programs.sh java mvn redis-server tesseract

up: install
	@$(BIN)/moodstream up

demo: install
	@$(BIN)/moodstream demo

test: install lint
	@sh scripts/install-programs.sh kcat promtool chromium initdb
	@# The tests start hundreds of processes, which may be told to keep no bytecode themselves.
	@$(BIN)/python -m compileall -q moodstream models stream train kernels
	$(BIN)/pytest --numprocesses 2 --dist loadfile

quick: lint
	$(BIN)/pytest --quiet --numprocesses 2 -m "not slow"

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

benchmark: install
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt -e '.[benchmark]'
	$(BIN)/python -m benchmarks.throughput
	$(BIN)/python -m benchmarks.interfaces
	$(BIN)/python -m benchmarks.workers
	$(BIN)/python -m benchmarks.backlog
	$(BIN)/python -m benchmarks.video_speed
	$(BIN)/python -m benchmarks.costly_records

# Rebuilds the shipped models from the public data sets (docs/models.md).
model: runs/default/model.json runs/large/model.json runs/default-video/model.json
	$(BIN)/python -m moodstream.train.shipping runs/default post
	$(BIN)/python -m moodstream.train.shipping runs/large large
	$(BIN)/python -m moodstream.train.shipping runs/default-video video

runs/default-heads/model.json: | runs/default-text/model.json
runs/default-mix/model.json: | runs/default-heads/model.json
runs/default-brands/model.json: | runs/default-mix/model.json
runs/default-hard/model.json: | runs/default-brands/model.json
runs/large-text/model.json runs/student-start/model.json: | runs/default-hard/model.json
runs/large-tuned/model.json: | runs/large-text/model.json
runs/large-tone/model.json: | runs/large-tuned/model.json
runs/large/model.json: | runs/large-tone/model.json
runs/student/model.json: | runs/student-start/model.json runs/large-tuned/model.json
runs/student-tone/model.json: | runs/student/model.json
runs/student-narrow/model.json: | runs/student-tone/model.json
runs/student-last/model.json: | runs/student-narrow/model.json runs/large-tone/model.json
runs/default/model.json: | runs/student-last/model.json
runs/video-text/model.json: | runs/large/model.json
runs/default-video/model.json: | runs/video-text/model.json runs/default/model.json

runs/%/model.json: | $(INSTALLED)
	$(BIN)/moodstream train $*

schemas: $(INSTALLED)
	for kind in post result error delete trend; do \
		$(BIN)/moodstream schema $$kind > docs/schemas/$$kind.json; \
	done

constraints: $(INSTALLED)
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras \
		--no-header --no-annotate pyproject.toml -o constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) scripts/check_platform.py
	@test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode \
		--constraint constraints.txt --editable '.[dev]'
	@touch $@
