from functools import partial

from tests.gateways.platform_rigs import rig_for
from tests.platforms.woocommerce import SECRET, WooCommerce

rig = partial(rig_for, WooCommerce, SECRET)
