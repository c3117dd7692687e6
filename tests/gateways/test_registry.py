"""A gateway is one entry in the registry and one module."""

import sys
from types import SimpleNamespace

import pytest

from graph.domain.errors import Invalid
from graph.domain.order import Order
from graph.domain.text import verbatim
from graph.gateways import registry
from graph.gateways.base import Outcome, Result
from graph.gateways.declaration import Declaration
from graph.settings import Required, Setting, SettingGroup, Settings, time_out


class AcmeSettings(SettingGroup):
    key = Required("ACME_API_KEY")
    timeout_seconds = Setting("ACME_TIMEOUT", time_out, 20.0)


ACME = Declaration("acme", verbatim("Acme"), AcmeSettings.key.name, AcmeSettings, "acme", supplies_orders=True)


class Acme:
    name, quiet_seconds, watch_days, checks_payment = ACME.name, 0, 0, False

    def __init__(self):
        self.total_minor, self.sent = 8000, []

    def order(self, order_id, source_id=None):
        return Order(order_id, order_id, None, "CNY", self.total_minor, status="delivered", gateway=self.name)

    def payment(self, transfer):
        return None

    def send(self, transfer):
        self.sent.append((transfer.order_id, transfer.amount.plain))
        return Outcome(Result.SUCCEEDED, "acme-1")


def test_a_new_gateway_is_checked_asked_for_orders_and_paid_through(store, monkeypatch):
    acme = Acme()
    monkeypatch.setitem(registry.GATEWAYS, "acme", ACME)
    monkeypatch.setitem(sys.modules, "graph.gateways.acme", SimpleNamespace(connect=lambda settings: acme))
    store.set(ACME_API_KEY="key", ACME_TIMEOUT=0)
    assert "ACME_TIMEOUT" in store.fails("orders", "show", "A-1")
    store.set(ACME_TIMEOUT=5)
    assert store.json("orders", "show", "A-1")["total"] == "80.00"
    acme.total_minor = 7000
    assert store.json("run", "A-1")["status"] == "done" and acme.sent == [("A-1", "70.00")]


def test_a_gateway_that_cannot_be_connected_says_why(monkeypatch):
    with pytest.raises(Invalid, match="no gateway 'acme'"):
        registry.connect("acme", Settings({}))
    monkeypatch.setitem(registry.GATEWAYS, "acme", ACME)
    with pytest.raises(Invalid, match="ACME_API_KEY is not set"):
        registry.connect("acme", Settings({}))
    with pytest.raises(Invalid, match=r'pip install "\.\[acme\]"'):
        registry.connect("acme", Settings({"ACME_API_KEY": "key"}))


def test_a_library_that_fails_on_connecting_is_not_quoted(store, monkeypatch):
    monkeypatch.setitem(registry.GATEWAYS, "acme", ACME)
    monkeypatch.setitem(sys.modules, "graph.gateways.acme", SimpleNamespace(connect=lambda settings: int("hunter2")))
    store.set(ACME_API_KEY="hunter2")
    doctor = store.cli("doctor")
    assert doctor.code == 1 and "acme could not be set up (ValueError)" in doctor.out and "hunter2" not in doctor.out


def test_a_command_imports_no_gateway_that_it_does_not_use(store):
    store.set(STRIPE_API_KEY="k", ALIPAY_APP_ID="1", WECHATPAY_MCH_ID="1", REFUND_GRAPH_SHOP_URL="http://127.0.0.1:1")
    script = "import atexit, sys, cli; atexit.register(lambda: print(*sys.modules)); cli.main()"
    loaded = set(store.spawn("pending", command=[sys.executable, "-c", script]).communicate(timeout=60)[0].split())
    services = {f"graph.gateways.{name}" for name, gateway in registry.GATEWAYS.items() if gateway.reaches_a_service}
    assert "graph.ledger.refunds" in loaded and not loaded & services
