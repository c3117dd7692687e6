"""Every gateway and its settings. Its module has `connect(settings)`, and is imported only when used."""

import re
from importlib import import_module

from graph.domain import order
from graph.domain.errors import Invalid, RefundGraphError, missing_extra
from graph.domain.text import Text, one_line
from graph.gateways.base import Gateway
from graph.gateways.declaration import Declaration, PaymentIds
from graph.settings import (
    Required,
    Setting,
    SettingGroup,
    Settings,
    base_address,
    identifier,
    private_address,
    switch,
    time_out,
)

MANUAL = Declaration(order.MANUAL, Text("Our staff, by hand"))
SANDBOX = Declaration(order.SANDBOX, Text("The sandbox (pretend money)"), knows_every_refund=True)


class ShopSettings(SettingGroup):
    """Its secret is in `Settings`, since webhooks are signed with it too."""

    address = Required("REFUND_GRAPH_SHOP_URL", base_address)
    timeout_seconds = Setting("REFUND_GRAPH_SHOP_TIMEOUT", time_out, 20.0)


SHOP = Declaration(
    "shop",
    Text("The shop's own back end"),
    switch=ShopSettings.address.name,
    settings=ShopSettings,
    supplies_orders=True,
    knows_every_refund=True,
    refunds_any_payment=True,
)


class StripeSettings(SettingGroup):
    key = Required("STRIPE_API_KEY")
    address = Setting("REFUND_GRAPH_STRIPE_API_BASE", private_address, None)
    timeout_seconds = Setting("REFUND_GRAPH_STRIPE_TIMEOUT", time_out, 30.0)


STRIPE = Declaration(
    "stripe",
    Text("Stripe"),
    switch=StripeSettings.key.name,
    settings=StripeSettings,
    extra="stripe",
    knows_every_refund=True,
    payment_ids=PaymentIds(("ch_", "py_", "pi_"), Text("Some orders have no Stripe id (ch_, py_ or pi_)")),
)


class AlipaySettings(SettingGroup):
    app_id = Required("ALIPAY_APP_ID")
    private_key_file = Required("ALIPAY_PRIVATE_KEY_FILE")
    public_key_file = Required("ALIPAY_PUBLIC_KEY_FILE")
    sandbox = Setting("ALIPAY_SANDBOX", switch, False)
    address = Setting("REFUND_GRAPH_ALIPAY_API_BASE", base_address, None)
    timeout_seconds = Setting("REFUND_GRAPH_ALIPAY_TIMEOUT", time_out, 20.0)


ALIPAY = Declaration(
    "alipay",
    Text("Alipay"),
    switch=AlipaySettings.app_id.name,
    settings=AlipaySettings,
    extra="alipay",
    payment_methods=("alipay", "支付宝"),
)


class WechatPaySettings(SettingGroup):
    merchant_id = Required("WECHATPAY_MCH_ID", identifier)
    private_key_file = Required("WECHATPAY_PRIVATE_KEY_FILE")
    certificate_serial = Required("WECHATPAY_CERT_SERIAL_NO", identifier)
    public_key_file = Required("WECHATPAY_PUBLIC_KEY_FILE")
    public_key_id = Required("WECHATPAY_PUBLIC_KEY_ID", identifier)
    address = Setting("REFUND_GRAPH_WECHATPAY_API_BASE", base_address, None)
    timeout_seconds = Setting("REFUND_GRAPH_WECHATPAY_TIMEOUT", time_out, 20.0)


WECHAT_PAY = Declaration(
    "wechatpay",
    Text("WeChat Pay"),
    switch=WechatPaySettings.merchant_id.name,
    settings=WechatPaySettings,
    extra="wechatpay",
    payment_methods=("wechat", "weixin", "wxpay", "微信"),
)


class WooCommerceSettings(SettingGroup):
    address = Required("WOOCOMMERCE_URL", private_address)
    key = Required("WOOCOMMERCE_KEY", identifier)
    secret = Required("WOOCOMMERCE_SECRET", identifier)
    timeout_seconds = Setting("REFUND_GRAPH_WOOCOMMERCE_TIMEOUT", time_out, 60.0)


WOOCOMMERCE = Declaration(
    "woocommerce",
    Text("WooCommerce"),
    switch=WooCommerceSettings.address.name,
    settings=WooCommerceSettings,
    supplies_orders=True,
    is_platform=True,
    proves_absence=False,
    takes_files=False,
)


def _shopify_address(name: str, given: str) -> str:
    """From the shop's handle, its own address or its admin's. The secret goes to no other host."""
    pattern = r"(?:https?://)?(?:admin\.shopify\.com/store/)?([a-z0-9][a-z0-9-]*)(?:\.myshopify\.com)?(?:/\S*)?"
    if not (match := re.fullmatch(pattern, given.lower())):
        raise Invalid("bad_setting", "{name} must look like your-shop.myshopify.com.", name=name)
    return f"https://{match[1]}.myshopify.com"


class ShopifySettings(SettingGroup):
    shop = Required("SHOPIFY_SHOP", _shopify_address)
    client_id = Required("SHOPIFY_CLIENT_ID", identifier)
    client_secret = Required("SHOPIFY_CLIENT_SECRET", identifier)
    token = Setting("SHOPIFY_ACCESS_TOKEN", identifier, None)
    address = Setting("REFUND_GRAPH_SHOPIFY_API_BASE", private_address, None)
    timeout_seconds = Setting("REFUND_GRAPH_SHOPIFY_TIMEOUT", time_out, 30.0)


SHOPIFY = Declaration(
    "shopify",
    Text("Shopify"),
    switch=ShopifySettings.shop.name,
    settings=ShopifySettings,
    supplies_orders=True,
    is_platform=True,
    knows_every_refund=True,
    takes_files=False,
)

GATEWAYS = {
    gateway.name: gateway for gateway in (MANUAL, SANDBOX, SHOP, STRIPE, ALIPAY, WECHAT_PAY, WOOCOMMERCE, SHOPIFY)
}


def declared(name: str) -> Declaration:
    if name not in GATEWAYS:
        raise Invalid(
            "unknown_gateway",
            "There is no gateway '{shown}'. The gateways are: {known}.",
            shown=one_line(name, 40),
            known=", ".join(GATEWAYS),
        )
    return GATEWAYS[name]


def for_files() -> dict[str, Text]:
    """The name and label of each gateway that a file of orders may be imported for."""
    return {name: gateway.label for name, gateway in GATEWAYS.items() if gateway.takes_files}


def configured(settings: Settings) -> list[str]:
    return [name for name, gateway in GATEWAYS.items() if gateway.switch and Required(gateway.switch).is_set(settings)]


def check(settings: Settings) -> None:
    """Refuses a bad value among the program's own. A gateway's are left to `connect`, to stop nothing but it."""
    settings.check()


def connect(name: str, settings: Settings) -> Gateway:
    """Sends nothing yet. Whatever keeps the gateway from being set up is a `RefundGraphError`."""
    declaration = declared(name)
    if declaration.switch is None:
        raise ValueError(f"the gateway {name} has no service to connect to")
    Required(declaration.switch).require(settings)
    settings.group(declaration.settings).check()
    try:
        gateway: Gateway = import_module(f"graph.gateways.{name}").connect(settings)
    except RefundGraphError:
        raise
    except Exception as error:
        if isinstance(error, ImportError) and declaration.extra:
            raise missing_extra(declaration.extra) from None
        raise Invalid(
            "gateway_not_set_up",
            "The gateway {name} could not be set up ({kind}). Check its settings and its installation.",
            name=name,
            kind=type(error).__name__,  # its text could quote a key
        ) from None
    return gateway
