"""Settings are typed. A bad one stops a command before it has done anything, or its gateway if it has one."""

import pytest

from graph.gateways import registry
from graph.settings import Settings

SECRET = "hunter2"
MODEL = {"REFUND_GRAPH_MODEL": "m"}
SHOP = {"REFUND_GRAPH_SHOP_URL": "http://127.0.0.1:1"}


@pytest.mark.parametrize(
    ("name", "value", "others"),
    [
        ("REFUND_GRAPH_MODEL_TIMEOUT", "0", {}),
        ("REFUND_GRAPH_MODEL_TIMEOUT", "1m", {}),
        ("REFUND_GRAPH_SANDBOX_DELAY", "-1", {}),
        ("REFUND_GRAPH_REMIND_HOURS", "nan", {}),
        pytest.param("REFUND_GRAPH_MAX_BODY_BYTES", "9" * 400, {}, id="overflow"),
        ("REFUND_GRAPH_RATE_PER_MINUTE", "0", {}),
        ("REFUND_GRAPH_CHAT_PER_MINUTE", "2.5", {}),
        ("REFUND_GRAPH_LANG", "klingon", {}),
        ("REFUND_GRAPH_PUBLIC_URL", "refunds.example", {}),
        ("REFUND_GRAPH_WEBHOOK_URL", f"http://user:{SECRET}@[oops", {}),
        ("REFUND_GRAPH_DATABASE_URL", f"mysql://user:{SECRET}@127.0.0.1/x", {}),
        ("OPENAI_BASE_URL", f"127.0.0.1/v1?key={SECRET}", MODEL),
    ],
)
@pytest.mark.empty_store
def test_a_bad_value_is_one_sentence_before_any_work(store, name, value, others):
    store.set(**others, **{name: value})
    said = store.fails("run", "ORD-001")
    assert said.startswith(f"{name} must") and SECRET not in said
    assert not store.home.exists()
    assert store.cli("--help").code == store.cli("run", "--help").code == 0


@pytest.mark.parametrize(
    ("name", "value", "others"),
    [
        ("REFUND_GRAPH_SHOP_URL", f"http://127.0.0.1:{SECRET}", {}),
        ("REFUND_GRAPH_SHOP_TIMEOUT", "0", SHOP),
        ("REFUND_GRAPH_STRIPE_TIMEOUT", "soon", {"STRIPE_API_KEY": f"sk_test_{SECRET}"}),
        ("ALIPAY_SANDBOX", "yes", {"ALIPAY_APP_ID": "1"}),
        ("REFUND_GRAPH_WECHATPAY_API_BASE", "127.0.0.1", {"WECHATPAY_MCH_ID": "1"}),
        ("WECHATPAY_MCH_ID", "商户号", {}),
    ],
)
def test_a_gateways_bad_value_is_named_by_doctor_and_stops_nothing_else(store, name, value, others):
    store.set(**others, **{name: value})
    assert store.json("payouts", "list") == store.json("recover")["errors"] == []
    doctor = store.cli("doctor")
    assert doctor.code == 1 and f"{name} must" in doctor.out and SECRET not in doctor.out + doctor.err


@pytest.mark.parametrize(
    ("name", "value", "attribute", "meaning"),
    [
        ("REFUND_GRAPH_MODEL_TIMEOUT", " 0.5 ", "model_seconds", 0.5),
        ("REFUND_GRAPH_MODEL_TIMEOUT", "", "model_seconds", 60),
        ("REFUND_GRAPH_REMIND_HOURS", "0", "remind_seconds", 0),
        ("REFUND_GRAPH_REMIND_HOURS", "1.5", "remind_seconds", 5400),
        ("REFUND_GRAPH_RATE_PER_MINUTE", "30", "rate_per_minute", 30),
        ("REFUND_GRAPH_LANG", "zh_CN.UTF-8", "lang", "zh"),
        ("LANG", "fi_FI.UTF-8", "lang", "en"),
        ("REFUND_GRAPH_PUBLIC_URL", "https://refunds.example/", "public_url", "https://refunds.example"),
        ("REFUND_GRAPH_WEBHOOK_URL", "http://[::1]:9000/hook/", "webhook_url", "http://[::1]:9000/hook/"),
        ("REFUND_GRAPH_DATABASE_URL", "postgres:///refunds", "database_url", "postgres:///refunds"),
        ("REFUND_GRAPH_DATABASE_URL", "host=db dbname=refunds", "database_url", "host=db dbname=refunds"),
    ],
)
def test_a_good_value_is_read_as_its_kind(name, value, attribute, meaning):
    registry.check(settings := Settings({name: value}))
    assert getattr(settings, attribute) == meaning


def test_what_is_not_in_use_is_not_checked(store):
    store.set(OPENAI_BASE_URL="another program's", REFUND_GRAPH_STRIPE_TIMEOUT="soon")
    assert store.json("run", "ORD-001")["status"] == "done"


def test_a_gateway_that_is_half_set_up_stops_only_what_uses_it(store):
    store.set(**SHOP, ALIPAY_APP_ID="1", WECHATPAY_MCH_ID="1", STRIPE_API_KEY=SECRET)
    assert store.json("pending") == []
    assert "REFUND_GRAPH_SHOP_SECRET is not set" in store.fails("orders", "show", "A-1001")


def test_no_secret_is_in_a_repr():
    settings = Settings(dict.fromkeys(("OPENAI_API_KEY", "REFUND_GRAPH_SHOP_SECRET", "STRIPE_API_KEY"), SECRET))
    stripe = settings.group(registry.StripeSettings)
    assert settings.model_key == stripe.key == SECRET and SECRET not in repr([settings, stripe, registry.STRIPE])


def test_settings_for_the_model_only_reach_nothing_else(tmp_path):
    others = {**SHOP, "STRIPE_API_KEY": SECRET, "REFUND_GRAPH_DATABASE_URL": "postgres:///x", "REFUND_GRAPH_HOME": "x"}
    kept = Settings({**MODEL, "OPENAI_API_KEY": SECRET, **others}).for_the_model_only(tmp_path)
    assert (kept.home, kept.model, kept.model_key) == (tmp_path, "m", SECRET)
    assert kept.database_url is None and registry.configured(kept) == []
