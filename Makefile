# Each target works as the first command on a machine with git, make and some Python 3.

# `uv run` only adds packages, so one target never uninstalls what another needs.
RUN = .tools/uv run --locked
EXTRAS = --all-extras

.PHONY: generate demo test lint kernels format uv

# More flags: make generate ARGS="--out runs/second --seed 1"
generate: uv
	$(RUN) --no-dev python -m sim.generate --garments 144 $(ARGS)

demo: uv
	$(RUN) --no-dev python -m learning.evaluate --episodes 1 --retries 2 --out runs/demo $(ARGS)

test: uv
	$(MAKE) -j 2 lint kernels
	$(RUN) $(EXTRAS) pytest -n 2 $(ARGS)

lint: uv
	$(RUN) $(EXTRAS) ruff check .
	$(RUN) $(EXTRAS) ruff format --check .
	$(RUN) $(EXTRAS) mypy
	$(RUN) $(EXTRAS) lint-imports

# Kernels reach the disk cache when a process ends. Without this, each test process compiles them.
kernels: uv
	out=$$(mktemp -d) && $(RUN) $(EXTRAS) python -m sim.generate --garments 1 --edge-length 0.04 \
		--device cpu --out "$$out" > /dev/null && rm -r "$$out"

format: uv
	$(RUN) ruff check --fix-only .
	$(RUN) ruff format .

# Python starts in / and reads the script from stdin: near .python-version, a pyenv shim would
# look for a version that may not be installed.
uv:
	@project=$$(pwd); cd /; \
	for python in python3 python /usr/bin/python3; do \
		if $$python -c 'import sys; sys.exit(sys.version_info < (3, 6))' 2>/dev/null; then \
			exec $$python - "$$project" < "$$project/scripts/get_uv.py"; \
		fi; \
	done; \
	echo "Found no Python 3.6 or newer. Install one, then run make again." >&2; exit 1
