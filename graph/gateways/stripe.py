"""Stripe, through its official SDK. An order's payment reference is a charge or a PaymentIntent."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import stripe
from stripe.params import RefundCreateParams, RefundListParams

from graph.domain.errors import Invalid, RefundGraphError
from graph.domain.money import Money
from graph.domain.text import Text
from graph.gateways import stripe_answers as answers
from graph.gateways.base import Listed, Outcome, Payment, Result, Transfer
from graph.gateways.registry import StripeSettings
from graph.gateways.stripe_amounts import from_stripe, to_stripe
from graph.gateways.transport import NoAnswer, Transport
from graph.settings import Settings

OUR_ID = "refund_graph_id"
PAGE_SIZE = 100
MAX_REFUNDS_OF_A_PAYMENT = 5000

_REFERENCE = re.compile(r"(ch|py|pi)_\w+", re.ASCII)
_DISPUTE_OVER = ("won", "warning_closed")
# The SDK does not check a reply's shape, so an odd one surfaces as one of Python's own errors.
_TROUBLE = (NoAnswer, stripe.StripeError, AttributeError, LookupError, TypeError, ValueError)


class _HttpClient(stripe.HTTPClient):
    name = "httpx"

    def __init__(self, transport: Transport) -> None:
        super().__init__()
        self._transport = transport

    def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str] | None,
        post_data: str | None = None,
        *,
        _usage: list[str] | None = None,
    ) -> tuple[str, int, Mapping[str, str]]:
        response = self._transport.request(method, url, headers or {}, post_data)
        return response.text, response.status_code, response.headers


class Stripe:
    quiet_seconds = 0.0  # the idempotency key covers a request that is still running
    watch_days = 30
    checks_payment = True

    def __init__(self, client: stripe.StripeClient, test_mode: bool) -> None:
        self._api, self._test_mode = client.v1, test_mode

    def send(self, transfer: Transfer) -> Outcome:
        if (amount := to_stripe(transfer.amount)) is None:
            problem = Text(
                "Stripe cannot refund exactly {amount}. Pay it another way, then record the outcome.",
                amount=transfer.amount,
            )
            return Outcome(Result.BY_HAND, problem=problem)
        # Only what never changes goes in: Stripe refuses a key that comes back with other parameters.
        params: RefundCreateParams = {
            "amount": amount,
            "reason": "requested_by_customer",
            "metadata": {OUR_ID: transfer.id, "order_id": transfer.order_id},
        }
        try:
            reference = _reference(transfer)
            params["payment_intent" if reference.startswith("pi_") else "charge"] = reference
            return answers.of_refund(self._api.refunds.create(params, {"idempotency_key": transfer.id}))
        except _TROUBLE as error:
            return answers.of_failed_send(error)
        except RefundGraphError as error:
            return Outcome(Result.UNKNOWN, problem=error.text, needs_person=True)

    def find(self, transfer: Transfer) -> Outcome:
        try:
            with _asking():
                if copies := [theirs for theirs in self._refunds(transfer) if _metadata(theirs, OUR_ID) == transfer.id]:
                    return answers.of_refunds(copies)
        except RefundGraphError as error:
            return Outcome(Result.UNKNOWN, problem=error.text, needs_person=isinstance(error, Invalid))
        if transfer.awaits_reference:
            # One that waits for approval at Stripe is no refund there yet.
            return Outcome(Result.PENDING, problem=answers.HELD, needs_person=True)
        return Outcome(Result.ABSENT)

    def payment(self, transfer: Transfer) -> Payment:
        with _asking():
            charge = self._charge(_reference(transfer))
            _check_match(charge, transfer)
            refunded = answers.paid_by(self._refunds(transfer))
            disputed = answers.field(charge, "disputed", bool)
            if disputed:  # the flag stays up after a dispute is won
                disputes = self._api.disputes.list({"charge": charge.id, "limit": PAGE_SIZE}).data
                disputed = not disputes or any(dispute.status not in _DISPUTE_OVER for dispute in disputes)
            charged_minor = from_stripe(_captured(charge), transfer.currency)
            return Payment(from_stripe(refunded, transfer.currency), disputed, charged_minor=charged_minor)

    def listed(self, since: float) -> list[Listed]:
        ours: defaultdict[str, list[stripe.Refund]] = defaultdict(list)
        params: RefundListParams = {"created": {"gte": max(0, int(since))}, "limit": PAGE_SIZE}
        with _asking():
            for theirs in self._api.refunds.list(params).auto_paging_iter():
                if refund_id := _metadata(theirs, OUR_ID):
                    ours[refund_id].append(theirs)
            return [_listed(refund_id, copies) for refund_id, copies in ours.items()]

    def check(self) -> Text:
        with _asking():  # a restricted key may lack any one of these
            for service in (self._api.refunds, self._api.charges, self._api.payment_intents, self._api.disputes):
                service.list({"limit": 1})
        if self._test_mode:
            return Text("key accepted; test mode, so no real money moves")
        return Text("key accepted; live mode, with real money")

    def _refunds(self, transfer: Transfer) -> Iterator[stripe.Refund]:
        reference = _reference(transfer)
        params: RefundListParams = {"limit": PAGE_SIZE}
        params["payment_intent" if reference.startswith("pi_") else "charge"] = reference
        for count, theirs in enumerate(self._api.refunds.list(params).auto_paging_iter()):
            if count == MAX_REFUNDS_OF_A_PAYMENT:
                raise ValueError("the list has no end")
            yield theirs

    def _charge(self, reference: str) -> stripe.Charge:
        if not reference.startswith("pi_"):
            return self._api.charges.retrieve(reference)
        charge = self._api.payment_intents.retrieve(reference, {"expand": ["latest_charge"]}).latest_charge
        if not isinstance(charge, stripe.Charge):
            raise answers.no_payment()
        return charge


def connect(settings: Settings) -> Stripe:
    own = settings.group(StripeSettings)
    if not (shape := re.fullmatch(r"[sr]k[a-z]*_(test|live)_\w+", own.key, re.ASCII)):
        raise Invalid(
            "bad_setting",
            "STRIPE_API_KEY must be a secret key (sk_…) or a restricted key (rk_…). Copy one from Stripe's Dashboard.",
        )
    stripe.enable_telemetry = False
    logging.getLogger("stripe").setLevel(logging.WARNING)  # below that, it logs errors that quote part of the key
    client = stripe.StripeClient(
        own.key,
        base_addresses={"api": own.address or stripe.DEFAULT_API_BASE},
        max_network_retries=0,
        http_client=_HttpClient(Transport(own.timeout_seconds)),
    )
    return Stripe(client, test_mode=shape[1] == "test")


@contextmanager
def _asking() -> Iterator[None]:
    try:
        yield
    except _TROUBLE as error:
        raise answers.failure(error) from None


def _reference(transfer: Transfer) -> str:
    if transfer.payment_reference and _REFERENCE.fullmatch(transfer.payment_reference):
        return transfer.payment_reference
    raise Invalid(
        "no_payment",
        "Order {order_id} has no Stripe payment id (ch_, py_ or pi_). Refund it in Stripe's Dashboard, then "
        "record the outcome.",
        order_id=transfer.order_id,
    )


def _metadata(theirs: stripe.Refund, name: str) -> str:
    return str(getattr(theirs.metadata, name, ""))


def _listed(refund_id: str, copies: list[stripe.Refund]) -> Listed:
    order_id, currency = _metadata(copies[0], "order_id"), answers.currency_of(copies[0])
    return Listed(refund_id, order_id, currency, answers.of_refunds(copies))


def _captured(charge: stripe.Charge) -> int:
    """`amount` is only what was authorised, and a bank debit can fail after its capture."""
    taken = answers.field(charge, "captured", bool) and answers.field(charge, "status", str) != "failed"
    return answers.field(charge, "amount_captured", int) if taken else 0


def _check_match(charge: stripe.Charge, transfer: Transfer) -> None:
    currency, total = answers.currency_of(charge), transfer.order_total_minor
    charged = Money(from_stripe(answers.field(charge, "amount", int), currency), currency)
    # Stripe documents UGX both with and without decimals. The charge shows whether our reading is the right one.
    if currency != transfer.currency or (currency == "UGX" and charged.minor != total):
        ordered = Money(total, transfer.currency)
        raise Invalid(
            "payment_differs",
            "Order {order_id} is for {ordered}, but Stripe charged {charged}. Refund it in Stripe's Dashboard, "
            "then record the outcome.",
            order_id=transfer.order_id,
            ordered=ordered,
            charged=charged,
        )
