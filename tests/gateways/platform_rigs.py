"""Either platform's stand-in behind the proxy."""

from contextlib import contextmanager

from tests.gateways.faults import FaultProxy
from tests.gateways.rig import ORDERS, Rig
from tests.platforms.sales import Line


@contextmanager
def rig_for(kind, secret, store):
    with kind() as platform, FaultProxy(platform.url, platform.is_send) as proxy:
        store.set(**platform.settings(proxy.url))
        for number, total in ORDERS.items():
            platform.sell(number, [Line("MUG", 1, total)])
        platform.before_answering = lambda: proxy.key_suffix and getattr(platform, "keys", {}).clear()
        yield Rig(
            proxy,
            platform.paid,
            lambda on: setattr(platform, "rejecting", on),
            secret,
            lambda number, amount: platform.refund_there(platform.named(number), amount),
        )
