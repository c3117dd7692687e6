"""Rate limits, counted in this process."""

from limits import RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from graph.domain.errors import TooMany


class Throttle:
    def __init__(self, count: int, seconds: int) -> None:
        self._limit, self._seconds = RateLimitItemPerSecond(count, seconds), seconds
        self._limiter = FixedWindowRateLimiter(MemoryStorage())

    def hit(self, *who: str) -> None:
        if not self._limiter.hit(self._limit, *who):
            raise TooMany(self._seconds)

    def clear(self, *who: str) -> None:
        self._limiter.clear(self._limit, *who)
