"""Stripe's units, which differ from ISO 4217's for ISK, MGA and UGX."""

import math
from decimal import Decimal

from graph.domain.money import Money, decimals

_NO_DECIMALS = "BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF"
_THREE_DECIMALS = "BHD JOD KWD OMR TND"
_PLACES = {**dict.fromkeys(_NO_DECIMALS.split(), 0), **dict.fromkeys(_THREE_DECIMALS.split(), 3)}


def to_stripe(amount: Money) -> int | None:
    """None if Stripe cannot take exactly this amount."""
    places = _PLACES.get(amount.currency, 2)
    units = amount.major.scaleb(places)
    step = 10 if places == 3 else 1
    return None if units % step else int(units)


def from_stripe(units: int, currency: str) -> int:
    """Old ISK refunds can hold a fraction of a króna. It counts as a whole one, so that too much is never left."""
    return math.ceil(Decimal(units).scaleb(decimals(currency) - _PLACES.get(currency, 2)))
