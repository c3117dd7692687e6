import pytest

from tests.platforms.sales import SHIPPING, mugs_and_a_lamp
from tests.platforms.shopify import Shopify
from tests.platforms.woocommerce import WooCommerce


@pytest.fixture(params=[WooCommerce, Shopify], ids=lambda kind: kind.name)
def platform(request, store):
    with request.param() as server:
        store.set(**server.settings())
        yield server


@pytest.fixture
def sale(platform):
    return platform.sell("1001", mugs_and_a_lamp(), **SHIPPING)
