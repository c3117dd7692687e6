"""The shop's own back end: three routes, for orders and for refunds."""

import json
import secrets
from typing import Any
from urllib.parse import quote

import httpx

from graph.domain.errors import Invalid, RefundGraphError, Unavailable
from graph.domain.order import MAX_ID_LENGTH, Order, order_key
from graph.domain.signing import Signer
from graph.domain.text import Text, one_line
from graph.gateways.base import Outcome, Payment, Result, Transfer
from graph.gateways.registry import SHOP, ShopSettings
from graph.gateways.shop_orders import read_order
from graph.gateways.transport import NoAnswer, Transport
from graph.settings import Settings

_RESULTS = {"succeeded": Result.SUCCEEDED, "pending": Result.PENDING, "failed": Result.FAILED}


class Shop:
    """Assumes nothing of its idempotency: a refund is sent again only once the shop says that it never arrived."""

    name = SHOP.name
    watch_days = 30
    checks_payment = True

    def __init__(self, url: str, signer: Signer, timeout_seconds: float) -> None:
        self._url, self._signer, self._transport = url, signer, Transport(timeout_seconds)
        self.quiet_seconds = 2.25 * timeout_seconds

    def order(self, order_id: str, source_id: str | None = None) -> Order | None:
        key = order_key(order_id)
        if not key.strip(".") or len(key) > MAX_ID_LENGTH:
            return None
        # We match ids in any case and with or without a #. The shop may not.
        for spelling in dict.fromkeys([one_line(order_id), key, f"#{key}", key.lower()]):
            response = self._get(f"/orders/{quote(spelling, safe='')}")
            if response.status_code != 404:
                order = read_order(_json(response))
                return order if order.key == key else None
        return None

    def send(self, transfer: Transfer) -> Outcome:
        fields = {
            "id": transfer.id,
            "order_id": transfer.order_id,
            "amount": transfer.amount.plain,
            "currency": transfer.currency,
        }
        body = json.dumps({**fields, "reason": one_line(transfer.words)})
        headers = {**self._signer.headers(transfer.id, body), "Idempotency-Key": transfer.id}
        try:
            response = self._transport.request("POST", f"{self._url}/refunds", headers, body)
        except NoAnswer as error:
            result = Result.UNKNOWN if error.may_have_arrived else Result.NOT_TAKEN
            return Outcome(result, problem=_no_answer(error).text)
        code, outcome = response.status_code, _outcome(response)
        if response.is_success or (response.is_client_error and outcome.result == Result.FAILED):
            return outcome
        failure = _refusal(code)
        claims_to_have_it = outcome.result in (Result.SUCCEEDED, Result.PENDING)
        if response.is_client_error and code not in (408, 409) and not claims_to_have_it:
            return Outcome(Result.NOT_TAKEN, problem=failure.text, needs_person=code != 429)
        # Any other 5xx may come from a proxy, with the shop still at work behind it.
        return Outcome(Result.UNKNOWN, problem=failure.text, over=code == 500)

    def find(self, transfer: Transfer) -> Outcome:
        try:
            response = self._get(f"/refunds/{transfer.id}")
        except RefundGraphError as error:
            return Outcome(Result.UNKNOWN, problem=error.text, needs_person=isinstance(error, Invalid))
        return Outcome(Result.ABSENT) if response.status_code == 404 else _outcome(response)

    def payment(self, transfer: Transfer) -> Payment:
        order = self.order(transfer.order_id)
        if order is None or order.currency != transfer.currency:
            raise Invalid(
                "order_changed",
                "The shop no longer has order {order_id} as it was. Check it, then record the outcome.",
                order_id=transfer.order_id,
            )
        return Payment(order.refunded_minor, order.status == "disputed", order._replace(key=transfer.order_key))

    def listed(self, since: float) -> None:
        return None

    def check(self) -> Text:
        if self._get(f"/refunds/rf_{secrets.token_hex(12)}").status_code != 404:
            raise Invalid(
                "bad_shop",
                "The shop claims to have a refund that was never sent. GET /refunds/{{id}} must answer 404 for one.",
            )
        return Text("answers; treated as live money")

    def _get(self, path: str) -> httpx.Response:
        headers = self._signer.headers(f"get_{secrets.token_hex(12)}", "")
        try:
            response = self._transport.request("GET", self._url + path, headers)
        except NoAnswer as error:
            raise _no_answer(error) from None
        if response.is_success or response.status_code == 404:
            return response
        raise _refusal(response.status_code)


def connect(settings: Settings) -> Shop:
    signer = Signer(Settings.shop_secret.require(settings), Settings.shop_secret.name)
    own = settings.group(ShopSettings)
    return Shop(own.address, signer, own.timeout_seconds)


def _json(response: httpx.Response) -> dict[str, Any]:
    try:
        value = response.json(parse_float=str)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _outcome(response: httpx.Response) -> Outcome:
    answer = _json(response)
    result, reference = (
        _RESULTS.get(str(answer.get("status")), Result.UNKNOWN),
        one_line(str(answer.get("reference") or "")),
    )
    detail = one_line(str(answer.get("reason") or "-"))
    problems = {
        Result.UNKNOWN: Text("The shop's answer names no status that we know."),
        Result.FAILED: Text(
            "The shop says that the refund failed ({detail}). Pay it another way, or tell the customer.", detail=detail
        ),
    }
    return Outcome(result, reference or None, problems.get(result))


def _no_answer(error: NoAnswer) -> Unavailable:
    if error.too_slow:
        return Unavailable(
            "shop_down",
            "The shop's back end did not answer in time. Raise REFUND_GRAPH_SHOP_TIMEOUT if it is just slow.",
        )
    return Unavailable(
        "shop_down", "The shop's back end did not answer ({kind}). Check REFUND_GRAPH_SHOP_URL.", kind=error.kind
    )


def _refusal(code: int) -> RefundGraphError:
    if code in (401, 403):
        return Invalid(
            "shop_refused",
            "The shop rejected our signature (HTTP {code}). Check REFUND_GRAPH_SHOP_SECRET, then run "
            "`refund-graph recover`.",
            code=code,
        )
    return Unavailable("shop_down", "The shop's back end answered HTTP {code}. See its logs.", code=code)
