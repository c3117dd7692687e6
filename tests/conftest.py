import gc
import os
import pkgutil
import shutil
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import settings

import graph.service
from tests.cluster import Cluster
from tests.gateways.shop_rig import SECRET
from tests.notify.mailbox import Mailbox
from tests.notify.receiver import Receiver
from tests.platforms.shopify import Shopify
from tests.stand_in_model import StandInModel
from tests.store import Store
from tests.templates import StoreTemplate

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# RefundDesk imports these lazily. One first imported during a test would keep that test's monkeypatched constants.
for module in pkgutil.iter_modules(graph.service.__path__, "graph.service."):
    import_module(module.name)

OUTSIDE_SETTINGS = (
    *("REFUND_GRAPH_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_"),
    *("STRIPE_", "ALIPAY_", "WECHATPAY_", "WOOCOMMERCE_", "SHOPIFY_"),
)
# A test is marked `slow` if it uses one of these fixtures, has one of these (name, value) parameters, or is in a file
# that matches one of these patterns. Other tests that start a subprocess carry the marker themselves.
SLOW_FIXTURES = {"browser", "stripe"}
SLOW_PARAMETERS = [("rig", "stripe"), ("rig", "shopify"), ("platform", Shopify)]
SLOW_PATHS = ["test_studio.py", "test_*crashes.py", "test_*mutations.py", "test_machine.py", "proof/test_facts.py"]
# Tests in files that match these patterns are marked `empty_store`.
EMPTY_STORE_PATHS = ["tests/evaluation/*", "tests/stored/*"]
SHARED_MEMORY = Path("/dev/shm")


@pytest.fixture(autouse=True)
def no_outside_services(monkeypatch, tmp_path):
    """No test can reach a paid service or a real store, whatever the shell or a .env file holds."""
    for name in [name for name in os.environ if name.startswith(OUTSIDE_SETTINGS)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("REFUND_GRAPH_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


def pytest_addoption(parser):
    parser.addoption("--database", choices=["sqlite", "postgres"], default="sqlite", help="where each store lives")


def pytest_configure():
    """Put `tmp_path` on tmpfs if it has 2 GiB free. On a disk, SQLite's fsync calls double the wall time of a test."""
    if os.access(SHARED_MEMORY, os.W_OK) and shutil.disk_usage(SHARED_MEMORY).free >= 2 * 1024**3:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(SHARED_MEMORY))
    gc.set_threshold(100_000, 20, 100)  # as cli.main() does, but before collection imports every library


def is_slow(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return (
        not SLOW_FIXTURES.isdisjoint(item.fixturenames)
        or any(name in parameters and parameters[name] == value for name, value in SLOW_PARAMETERS)
        or any(map(item.path.match, SLOW_PATHS))
    )


def pytest_itemcollected(item):
    if is_slow(item):
        item.add_marker(pytest.mark.slow)
    if any(map(item.path.match, EMPTY_STORE_PATHS)):
        item.add_marker(pytest.mark.empty_store)


def pytest_collection_modifyitems(config, items):
    """A test marked for one database belongs to that run alone."""
    other = "sqlite_only" if config.getoption("database") == "postgres" else "postgres_only"
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(other)])
    items[:] = [item for item in items if not item.get_closest_marker(other)]


@pytest.fixture(scope="session")
def cluster(pytestconfig):
    """This process's own Postgres server, or None in a run on SQLite."""
    with Cluster() if pytestconfig.getoption("database") == "postgres" else nullcontext() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def store_template(tmp_path_factory, cluster):
    return StoreTemplate(tmp_path_factory.mktemp("template"), cluster)


@pytest.fixture
def store(request, tmp_path, monkeypatch, cluster, store_template):
    """A copy of the migrated template, unless the test is marked `empty_store`."""
    template = None if request.node.get_closest_marker("empty_store") else store_template
    store = Store(tmp_path, monkeypatch, cluster, template)
    yield store
    store.close()


@pytest.fixture
def model(store):
    """The stand-in model. Choose its persona with `store.set(REFUND_GRAPH_MODEL=...)`."""
    with StandInModel() as server:
        store.set(OPENAI_BASE_URL=server.base_url, OPENAI_API_KEY="sk-stand-in", REFUND_GRAPH_MODEL="competent")
        yield server


@pytest.fixture
def receiver(store):
    with Receiver() as receiver:
        apprise = receiver.url.replace("http", "json")
        store.set(REFUND_GRAPH_NOTIFY=f"{apprise}/a,{apprise}/b", REFUND_GRAPH_PUBLIC_URL="https://refunds.example")
        store.set(REFUND_GRAPH_WEBHOOK_URL=f"{receiver.url}/hook", REFUND_GRAPH_SHOP_SECRET=SECRET)
        yield receiver


@pytest.fixture
def mailbox(store):
    with Mailbox() as server:
        store.set(**server.settings)
        yield server
