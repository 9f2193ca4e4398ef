PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test lint model benchmark constraints

install: $(INSTALLED)
	@sh scripts/install-programs.sh java mvn redis-server

demo: install
	@$(BIN)/moodstream demo

test: install lint
	@sh scripts/install-programs.sh kcat
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

benchmark: install
	$(BIN)/python -m benchmarks.throughput

# Rebuilds the shipped model from the public data sets (docs/training.md).
model: $(INSTALLED) runs/default/model.json
	cp runs/default/model.json runs/default/weights.safetensors models/shipped/post/

runs/default/model.json: runs/default-text/model.json
	$(BIN)/python -m train.run default

runs/default-text/model.json:
	$(BIN)/python -m train.run default-text

constraints: $(INSTALLED)
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev \
		--no-header --no-annotate pyproject.toml -o constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "moodstream needs Python 3.11 or later: make PYTHON=python3.11 ..." >&2; exit 1; }
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode \
		--constraint constraints.txt --editable '.[dev]'
	@touch $@
