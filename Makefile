BIN := .venv/bin
# uv finds or downloads the Python in .python-version. Without one on PATH, a private copy is installed.
UV := $(or $(shell command -v uv),.uv/bin/uv)
GET_UV := $(filter .uv/bin/uv,$(UV))
INSTALL := "$(UV)" pip install --quiet --python .venv --compile-bytecode --constraint constraints.txt
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile --no-loadscope-reorder
# Tests and benchmarks start hundreds of processes, which would each compile the source.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test verify lint browser faults bench constraints

install: .venv/installed

# From another directory, because pyenv's python3 fails here if it lacks the version in .python-version.
.uv/bin/uv:
	cd / && python3 -m venv "$(CURDIR)/.uv"
	.uv/bin/pip install --quiet uv

.venv/pyvenv.cfg: .python-version | $(GET_UV)
	"$(UV)" venv --quiet --clear .venv

.venv/installed: .venv/pyvenv.cfg pyproject.toml constraints.txt | $(GET_UV)
	$(INSTALL) --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/tracker sample --condition informed_random
	$(BIN)/tracker train --blend informed_random
	$(BIN)/tracker train --blend combined3
	$(BIN)/tracker compare

test: lint browser
	$(PYTEST)

# Every test in its long form, then plain Mesa classes on earlier releases.
# Each of those is installed as a user site, which tracker treats as a library.
verify: install
	$(PYTEST) --long
	for version in 2.4.0 3.0.3 3.3.1; do \
		export PYTHONUSERBASE="$(CURDIR)/.venv/mesa-$$version"; \
		export PYTHONPATH="$$($(BIN)/python -c 'import site; print(site.getusersitepackages())')"; \
		"$(UV)" pip install --quiet --python .venv --no-deps --target "$$PYTHONPATH" mesa==$$version && \
		$(BIN)/pytest --quiet tests/tracker/test_mesa_models.py || exit; \
	done

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One test opens the MLflow UI, in the Chromium on PATH or else in Playwright's own.
browser: install
	@command -v chromium || command -v google-chrome || \
	if [ "$$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release; \
	then apt-get update -qq && apt-get install -y -qq chromium; \
	else $(BIN)/playwright install chromium; fi

# The long form of the fault tests. The small disk is a private mount, so this needs Linux.
faults: install
	unshare --map-root-user --mount sh -c 'mount -t tmpfs -o size=120m tmpfs /mnt && \
		$(BIN)/pytest -s tests/tracker/test_faults.py --kills 50 --small-disk /mnt'

bench: install
	$(INSTALL) --editable ".[bench]"
	for each in commands swarm mesa_peer joblib_peer sbi_peer; \
	do PYTHONPATH=tests $(BIN)/python benchmarks/$$each.py || exit; done

constraints: | $(GET_UV)
	"$(UV)" pip compile --quiet --upgrade --all-extras --no-annotate pyproject.toml \
		--custom-compile-command "make constraints" --output-file constraints.txt
