"""Signed requests to one WooCommerce, and what its refusals mean."""

import time
from base64 import b64encode
from collections.abc import Iterator
from itertools import count
from typing import Any, Literal
from urllib.parse import urlencode

import httpx
from oauthlib import oauth1

from graph.domain.errors import Invalid, RefundGraphError, Unavailable
from graph.domain.text import one_line
from graph.gateways.platforms import MAX_WAIT_SECONDS, MAX_WAITS
from graph.gateways.transport import NoAnswer, Transport

Method = Literal["GET", "POST"]
PAGE = 100
"""The most that it gives at once."""


class Api:
    def __init__(self, address: str, key: str, secret: str, timeout_seconds: float) -> None:
        self.address = address.removesuffix("/wp-json/wc/v3").removesuffix("/wp-json")
        self._transport = Transport(timeout_seconds)
        self._headers = {
            "Authorization": f"Basic {b64encode(f'{key}:{secret}'.encode()).decode()}",
            "Content-Type": "application/json",
            "User-Agent": "refund-graph",
            "Cache-Control": "no-cache",
        }
        # WooCommerce reads the header only over HTTPS. Over plain HTTP, which is loopback, it wants a signed address.
        is_plain = address.startswith("http:")
        self._signer = oauth1.Client(key, secret, signature_type=oauth1.SIGNATURE_TYPE_QUERY) if is_plain else None

    def request(self, method: Method, path: str, body: str | None = None, /, **query: object) -> httpx.Response:
        """Exactly one. Raises `NoAnswer` unless there is one, of any status."""
        url = f"{self.address}/wp-json/wc/v3/{path}" + (f"?{urlencode(query)}" if query else "")
        return self._transport.request(
            method, self._signer.sign(url, method)[0] if self._signer else url, self._headers, body
        )

    def ask(self, method: Method, path: str, body: str | None = None, /, **query: object) -> httpx.Response:
        """For what moves no money. It waits out a short rate limit."""
        for waits in count():
            try:
                response = self.request(method, path, body, **query)
            except NoAnswer as error:
                raise no_answer(error) from None
            told = response.headers.get("retry-after", "")
            seconds = int(told) if told.isdecimal() else 2**waits
            if response.status_code != 429 or waits == MAX_WAITS or seconds > MAX_WAIT_SECONDS:
                break
            time.sleep(seconds)
        return response

    def one(self, path: str) -> Any:
        """None if WooCommerce says that there is no such thing."""
        response = self.ask("GET", path)
        if response.status_code in (400, 404) and error_code(response).startswith("woocommerce_"):
            return None
        return _json(response)

    def page(self, path: str, **query: object) -> tuple[list[dict[str, Any]], int]:
        """With the number on all pages."""
        response = self.ask("GET", path, **{"per_page": PAGE, **query})
        rows, total = _json(response), response.headers.get("x-wp-total", "")
        if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
            raise _not_woocommerce(response)
        return rows, int(total) if total.isdecimal() else len(rows)

    def every(self, path: str, **query: object) -> Iterator[dict[str, Any]]:
        seen = 0
        for page in count(1):
            rows, total = self.page(path, page=page, **query)
            yield from rows
            if not rows or (seen := seen + len(rows)) >= total:
                return


def _json(response: httpx.Response) -> Any:
    if not response.is_success:
        raise refusal(response)
    try:
        return response.json(parse_float=str)
    except ValueError:
        raise _not_woocommerce(response) from None


def _error(response: httpx.Response, field: str) -> str:
    try:
        return one_line(str(response.json()[field]), 300)
    except ValueError, KeyError, TypeError:
        return ""


def error_code(response: httpx.Response) -> str:
    """Empty unless the answer is WordPress's own, and not a proxy's or a crash's."""
    return _error(response, "code")


def error_message(response: httpx.Response) -> str:
    return _error(response, "message") or f"HTTP {response.status_code}"


def refusal(response: httpx.Response) -> RefundGraphError:
    code = response.status_code
    if code in (401, 403):
        return Invalid(
            "shop_refused",
            "WooCommerce refused the key ({detail}). Check WOOCOMMERCE_KEY and WOOCOMMERCE_SECRET, and that the key "
            "is Read/Write. Then run `refund-graph recover`.",
            detail=error_message(response),
        )
    if response.is_redirect or code in (404, 405):
        return _not_woocommerce(response)
    kind = "shop_error" if code == 500 else "shop_down"
    return Unavailable(kind, "WooCommerce answered HTTP {code}. Try again later.", code=code)


def _not_woocommerce(response: httpx.Response) -> Invalid:
    return Invalid(
        "bad_shop",
        "WOOCOMMERCE_URL does not answer as WooCommerce does (HTTP {code}). Give the site's address exactly as "
        "WordPress has it, and set its permalinks to anything but Plain.",
        code=response.status_code,
    )


def no_answer(error: NoAnswer) -> Unavailable:
    if error.too_slow:
        return Unavailable(
            "shop_down",
            "WooCommerce did not answer in time. Raise REFUND_GRAPH_WOOCOMMERCE_TIMEOUT if it is just slow.",
        )
    return Unavailable("shop_down", "WooCommerce did not answer ({kind}). Check WOOCOMMERCE_URL.", kind=error.kind)
