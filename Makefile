# Python 3.14 if it is installed, because Studio needs it, and otherwise any later one. Each command is also tried from /,
# because inside the clone a pyenv shim fails if the version in .python-version is not installed.
PRINT_EXECUTABLE := import sys; sys.exit(1) if sys.version_info < (3, 14) else print(sys.executable)
PYTHON ?= $(shell for name in python3.14 python3 python3.15; do for directory in . /; do \
	(cd $$directory && $$name -c '$(PRINT_EXECUTABLE)') 2>/dev/null && exit; done; done)
BIN := $(CURDIR)/.venv/bin
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check -c "$(CURDIR)/constraints.txt" $(INSTALL_FLAGS)
# An empty variable outranks .env, so these keep a configured model, database or shop out of the demo.
SANDBOX := REFUND_GRAPH_MODEL= REFUND_GRAPH_DATABASE_URL= REFUND_GRAPH_SHOP_URL= REFUND_GRAPH_NOTIFY= REFUND_GRAPH_WEBHOOK_URL= \
	WOOCOMMERCE_URL= SHOPIFY_SHOP= REFUND_GRAPH_SMTP_URL=
DEMO := $(SANDBOX) REFUND_GRAPH_HOME=.demo .venv/bin/refund-graph
PYTEST := .venv/bin/pytest -n 2 --dist loadgroup

.NOTPARALLEL:
.PHONY: demo test test-slow test-postgres test-all soak bench check translations studio studio-check wheel-check shopify-schema studio-python

demo: .venv/.base
	@rm -rf .demo
	@$(DEMO) run ORD-001
	@echo
	@$(DEMO) run ORD-8842

# The quick suite, on SQLite. It needs only Python.
test: .venv/.test
	$(PYTEST) -m "not slow"

# The other tests on SQLite. The browser tests are skipped without Chromium, unless CI=true.
test-slow: studio-python .venv/.dev shopify-schema
	$(PYTEST) -m slow

test-postgres: studio-python .venv/.dev shopify-schema
	$(PYTEST) --database postgres

# Needs Python 3.14, Chromium, PostgreSQL's server and npm.
test-all: studio-python test test-slow test-postgres studio-check

soak: .venv/.dev
	.venv/bin/python -m tests.proof.soak $(SOAK_FLAGS)

bench: .venv/.dev .venv/peers/.installed
	.venv/bin/python -m benchmarks $(PARTS)

.venv/peers/.installed: benchmarks/peers/requirements.txt | .venv/bin/pip
	.venv/bin/python -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

check: .venv/.dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

translations: .venv/.dev
	.venv/bin/python -m graph.locale.update $(NEW)

studio: studio-python .venv/.studio
	LANGGRAPH_CLI_NO_ANALYTICS=1 LANGGRAPH_NO_VERSION_CHECK=true LANGSMITH_TRACING=false \
		.venv/bin/langgraph dev --host 127.0.0.1 $(STUDIO_FLAGS)

studio-python: | .venv/bin/pip
	@.venv/bin/python -c 'import sys; sys.exit(sys.version_info >= (3, 15) and sys.argv[1])' \
		"make $(MAKECMDGOALS) needs Python 3.14, but .venv has $$(.venv/bin/python -V): Studio's server pins a grpcio-tools \
	that has no wheel for it. Install Python 3.14, delete .venv and run this again. make demo and make test work as they are."

# Installs without constraints.txt, as `pip install ".[studio]"` does, to detect a release that breaks `langgraph dev`.
studio-check: studio-python
	set -eu; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; \
	.venv/bin/python -m venv "$$work/venv"; \
	"$$work/venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile ".[studio]"; \
	$(SANDBOX) "$$work/venv/bin/python" -m tests.studio_check "$$work"

wheel-check: .venv/.dev
	set -eu; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; \
	.venv/bin/python -m build --wheel --outdir "$$work" . >/dev/null; \
	cd "$$work"; unset PYTHONPATH; \
	"$(BIN)/python" -m venv venv; \
	venv/bin/python $(PIP_INSTALL) --no-compile ./*.whl; \
	export $(SANDBOX) REFUND_GRAPH_HOME="$$work/home"; \
	venv/bin/refund-graph run ORD-001 </dev/null; \
	thread=$$(venv/bin/refund-graph run ORD-8842 --json | venv/bin/python -c "$$READ_THREAD"); \
	venv/bin/refund-graph demo payments --json | venv/bin/python -c "$$EXPECT_PAID" ORD-001=99.00; \
	venv/bin/refund-graph resume "$$thread" --approve; \
	venv/bin/refund-graph demo payments --json | venv/bin/python -c "$$EXPECT_PAID" ORD-001=99.00 ORD-8842=299.00

wheel-check: export READ_THREAD = import json, sys; print(json.load(sys.stdin)["thread"])
wheel-check: export EXPECT_PAID = import json, sys; \
	paid = [payment["order_id"] + "=" + payment["amount"] for payment in json.load(sys.stdin)]; \
	sys.exit(0 if paid == sys.argv[1:] else f"The sandbox paid {paid}, not {sys.argv[1:]}.")

# The Shopify tests run our queries against the schema that Shopify publishes.
shopify-schema: .venv/shopify/admin_2026-10.json.gz

.venv/shopify/%.json.gz: | .venv/bin/pip
	mkdir -p $(@D)
	cd $(@D) && tar -xzf "$$(npm pack --silent @shopify/dev-mcp@1.19.9)" --strip-components 3 package/dist/data/$(@F) && rm ./*.tgz

.venv/bin/pip:
	@"$(PYTHON)" -c '$(PRINT_EXECUTABLE)' >/dev/null 2>&1 || \
		{ echo "Python 3.14 or later is required. If it is not on PATH, run: make PYTHON=/path/to/python" >&2; exit 1; }
	"$(PYTHON)" -m venv .venv

.venv/.base: EXTRA :=
.venv/.studio: EXTRA := [studio]
.venv/.test: EXTRA := [test]
.venv/.dev: EXTRA := [dev]
.venv/.base .venv/.studio .venv/.test .venv/.dev: pyproject.toml constraints.txt | .venv/bin/pip
	@.venv/bin/python -c '$(PRINT_EXECUTABLE)' >/dev/null || \
		{ echo "Python 3.14 or later is required, but .venv has an earlier one. Delete .venv and run this again." >&2; exit 1; }
	@echo "Installing refund-graph$(EXTRA) into .venv"
	@.venv/bin/python $(PIP_INSTALL) -e ".$(EXTRA)"
	@touch $@
