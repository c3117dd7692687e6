"""A stand-in shop that prints its settings and serves until it is stopped: `python -m tests.platforms shopify 1000`."""

import json
import sys
import threading
import time

from tests.platforms.sales import SHIPPING, mugs_and_a_lamp
from tests.platforms.shopify import Shopify
from tests.platforms.woocommerce import WooCommerce

name, count = sys.argv[1], int(sys.argv[2])
with {"woocommerce": WooCommerce, "shopify": Shopify}[name]() as platform:
    start = int(time.time()) - 3600 - count
    for n in range(count):
        platform.sell(
            str(1001 + n), mugs_and_a_lamp(), id=1001 + n, email=f"c{n}@example.com", at=start + n, **SHIPPING
        )
    print(json.dumps(platform.settings()), flush=True)
    threading.Event().wait()
