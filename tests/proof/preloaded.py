"""What the fork helper loads once, so that its children need not."""

import gc
import importlib
import ssl
from functools import cache

from graph.agent.llm.endpoint import connect
from graph.domain.money import Money
from graph.settings import Settings

MODULES = """
    graph.agent.runner graph.jobs.timers graph.gateways.shop graph.jobs.worker filelock pytest
    langgraph.checkpoint.postgres sqlalchemy.dialects.postgresql sqlalchemy.dialects.sqlite tests.proof.people
    tests.proof.crashes
"""
for name in MODULES.split():
    importlib.import_module(name)

# Every HTTP client reads the certificate bundle, though nothing here speaks TLS.
ssl.create_default_context = cache(ssl.create_default_context)
connect(Settings({"OPENAI_BASE_URL": "http://127.0.0.1:1/v1", "REFUND_GRAPH_MODEL": "unused"}))
str(Money(1, "CNY"))
gc.freeze()
