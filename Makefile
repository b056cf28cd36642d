# Needs only Python and pip, with Python 3.12 installed somewhere. uv is fetched if it is missing.

BIN := .venv/bin
# A pyenv shim can be on the PATH and still not run, so ask uv itself.
UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo .tools/bin/uv)
INSTALLED := .venv/.installed
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 VECLIB_MAXIMUM_THREADS=1

.PHONY: demo test test-slow test-lowest notebooks docs benchmarks lint format install pins

demo: $(INSTALLED)
	$(BIN)/inlier fit gaussian case_studies/data/stars.csv --method nuts --out results/stars
	$(BIN)/inlier audit case_studies/data/topgear.csv --out results/topgear

test: $(INSTALLED)
	$(ONE_THREAD) $(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow" $(ARGS)

test-slow: $(INSTALLED)
	$(ONE_THREAD) $(BIN)/pytest --numprocesses 2 --dist worksteal -m slow $(ARGS)

# The tests on the oldest release of each dependency that pyproject.toml allows. The test tools have no bounds, and so
# are resolved apart.
test-lowest: | $(filter .tools/%,$(UV))
	$(UV) venv --clear build/lowest
	$(UV) pip compile --quiet --python build/lowest/bin/python --resolution lowest-direct --all-extras pyproject.toml \
		> build/lowest/pins.txt
	$(UV) pip install --python build/lowest/bin/python --no-compile-bytecode --constraints build/lowest/pins.txt \
		--editable . --group dev
	$(ONE_THREAD) build/lowest/bin/pytest --numprocesses 2 $(ARGS)

notebooks: $(INSTALLED)
	ls case_studies/*.ipynb | $(ONE_THREAD) PATH="$(CURDIR)/$(BIN):$$PATH" xargs -P 2 -n 1 jupyter-execute $(ARGS)

docs: $(INSTALLED)
	$(UV) pip install --quiet --python $(BIN)/python --constraints constraints.txt --group docs
	rm -rf docs/generated build/manual
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . build/manual
	@echo "Open build/manual/docs/index.html"

# DDC's package and crowd-kit need older libraries, and so environments of their own. Stan runs if CMDSTAN is set.
benchmarks: $(INSTALLED)
	$(UV) pip install --python $(BIN)/python --constraints constraints.txt --group benchmarks
	$(UV) venv --allow-existing build/ddc && $(UV) pip install --python build/ddc/bin/python robpy==0.0.6
	set -e; for name in nuts_speed kernel_cost map_speed growth any_classifier audit_labels audit_reliability audit_cost audit_sweep audit_batches \
		apply_cost corrupted_cells correlated_cells when_to_sum ordinary_tables student_t real_groups own_models formulas formula_speed first_answer \
		published_analyses series; do echo "== $$name"; $(BIN)/python benchmarks/$$name.py; done
	$(BIN)/python benchmarks/audit_cells.py build/ddc/bin/python
	$(UV) venv --allow-existing build/crowd-kit
	$(UV) pip install --python build/crowd-kit/bin/python crowd-kit==1.4.2 "pandas<3"
	$(BIN)/python benchmarks/crowd_votes.py build/crowd-kit/bin/python
	$(BIN)/python benchmarks/crowd_range.py

# mypy cannot follow the mapping of four folders to one package, so it reads links laid out as the wheel is.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@rm -rf build/typecheck && mkdir -p build/typecheck/inlier
	@ln -s "$(CURDIR)"/api/* "$(CURDIR)/auditing" "$(CURDIR)/inference" "$(CURDIR)/models" build/typecheck/inlier
	$(BIN)/mypy

format: $(INSTALLED)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

install: $(INSTALLED)

# Pins what pyproject.toml newly asks for. ARGS=--upgrade moves every pin to its newest release.
pins: | $(filter .tools/%,$(UV))
	$(UV) pip compile --quiet --universal --no-header --no-annotate --group dev --group docs --group benchmarks \
		pyproject.toml --output-file constraints.txt $(ARGS)

$(INSTALLED): pyproject.toml constraints.txt | $(filter .tools/%,$(UV))
	test -x $(BIN)/python || $(UV) venv .venv
	$(UV) pip install --python $(BIN)/python --constraints constraints.txt --editable . --group dev
	@touch $@

# Made from outside the checkout, where .python-version does not apply: any Python can fetch uv.
.tools/bin/uv:
	cd / && python3 -m venv "$(CURDIR)/.tools"
	.tools/bin/python -m pip install --quiet "uv>=0.13,<0.14"
