from functools import partial

from tests.gateways.platform_rigs import rig_for
from tests.platforms.shopify import SECRET, Shopify

rig = partial(rig_for, Shopify, SECRET)
