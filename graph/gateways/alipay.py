"""Alipay, with RSA2 public keys. python-alipay-sdk signs the requests, but cannot put a time limit on sending one."""

import json
import re
import secrets
from datetime import datetime, timedelta, timezone
from typing import Any

from alipay import AliPay  # type: ignore[import-untyped]
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from graph.domain.errors import Invalid
from graph.domain.money import Money, parse_amount
from graph.domain.text import Text, one_line
from graph.gateways import registry, wallets
from graph.gateways.base import OTHER_AMOUNT, Outcome, Result, Transfer
from graph.gateways.registry import AlipaySettings
from graph.gateways.transport import NoAnswer, Transport
from graph.gateways.wallets import Setback, Wallet
from graph.settings import Settings

ALIPAY = Wallet(registry.ALIPAY.label)
_LIVE, _SANDBOX = "https://openapi.alipay.com", "https://openapi-sandbox.dl.alipaydev.com"
_BEIJING = timezone(timedelta(hours=8))
_CREDENTIALS = "ALIPAY_APP_ID, ALIPAY_PRIVATE_KEY_FILE"
_NOT_ADMITTED = ("20001", "40001", "40002", "40003", "40006")
_CALL_LIMITED = "40005"
_PASSING = ("ACQ.SYSTEM_ERROR", "ACQ.REFUND_CHARGE_ERROR")  # Alipay asks for a retry, and does not say unpaid
_BY_HAND = {
    "ACQ.TRADE_HAS_FINISHED": wallets.WINDOW_CLOSED,
    "ACQ.BUYER_NOT_EXIST": wallets.NO_BUYER,
    "ACQ.NOT_ALLOW_PARTIAL_REFUND": Text("the payment allows no partial refund"),
}
_REFUSED = (
    "ACQ.INVALID_PARAMETER",
    "ACQ.REASON_TRADE_REFUND_FEE_ERR",
    "ACQ.REFUND_AMT_NOT_EQUAL_TOTAL",
    "ACQ.TRADE_HAS_CLOSE",
    "ACQ.TRADE_NOT_ALLOW_REFUND",
    "ACQ.TRADE_NOT_EXIST",
    "ACQ.TRADE_STATUS_ERROR",
)


class Alipay:
    """One request number pays once, however often it is sent."""

    quiet_seconds = 10.0  # before that, the query may miss a refund that was paid
    watch_days = 0
    checks_payment = False

    def __init__(self, signer: AliPay, their_key: RSAPublicKey, own: AlipaySettings) -> None:
        self._signer, self._their_key, self._sandbox = signer, their_key, own.sandbox
        self._address = own.address or (_SANDBOX if own.sandbox else _LIVE)
        self._transport = Transport(own.timeout_seconds)

    def send(self, transfer: Transfer) -> Outcome:
        if transfer.currency != "CNY":
            return ALIPAY.by_hand(wallets.NOT_YUAN).outcome
        fields = {**_numbers(transfer), "refund_amount": transfer.amount.plain, "refund_reason": wallets.REASON}
        try:
            answer = self._call("alipay.trade.refund", fields)
        except Setback as setback:
            return setback.outcome
        if answer.get("code") != "10000":
            return _setback(answer).outcome
        if answer.get("fund_change") != "Y":  # an earlier request may have paid it, or none has
            return ALIPAY.unclear("fund_change=N").outcome
        alarm = _more_than_known(transfer, _fen(answer.get("refund_fee")))
        return Outcome(Result.SUCCEEDED, _reference(answer), alarm, needs_person=alarm is not None)

    def find(self, transfer: Transfer) -> Outcome:
        try:
            answer = self._query(_numbers(transfer))
        except Setback as setback:
            return setback.unknown
        if not (status := answer.get("refund_status")):
            return Outcome(Result.ABSENT)
        if status != "REFUND_SUCCESS":
            return ALIPAY.unclear(one_line(str(status), 60)).outcome
        if (amount_minor := _fen(answer.get("refund_amount"))) is None:
            return ALIPAY.incomplete("refund_amount").outcome
        return Outcome(Result.SUCCEEDED, _reference(answer), amount_minor=amount_minor)

    def payment(self, transfer: Transfer) -> None:
        return None

    def listed(self, since: float) -> None:
        return None

    def check(self) -> Text:
        try:
            self._query(dict.fromkeys(("out_trade_no", "out_request_no"), f"check_{secrets.token_hex(12)}"))
        except Setback as setback:
            raise setback.error from None
        return Text("credentials accepted; test money") if self._sandbox else wallets.LIVE

    def _query(self, numbers: dict[str, str]) -> dict[str, Any]:
        answer = self._call("alipay.trade.fastpay.refund.query", numbers)
        if answer.get("code") != "10000" and answer.get("sub_code") != "ACQ.TRADE_NOT_EXIST":
            raise _setback(answer)
        return answer

    def _call(self, method: str, fields: dict[str, str]) -> dict[str, Any]:
        """One request, and its answer if Alipay signed it."""
        now = f"{datetime.now(_BEIJING):%Y-%m-%d %H:%M:%S}"  # the SDK would use this machine's time zone
        query = self._signer.client_api(method, fields, timestamp=now)
        try:
            response = self._transport.request("GET", f"{self._address}/gateway.do?{query}", {})
        except NoAnswer as error:
            raise ALIPAY.no_answer(error) from None
        if response.status_code != 200:  # Alipay's own refusals come as 200
            raise ALIPAY.unclear(f"HTTP {response.status_code}")
        try:
            answer, as_written, signature = _opened(response.content.decode(), method)
        except ValueError as error:
            raise ALIPAY.unclear(type(error).__name__) from None
        if signature and wallets.is_signed(self._their_key, as_written.encode(), signature):
            return answer
        # It is unsigned when Alipay does not know the app. Only a refusal at the door is believed.
        if not signature and answer.get("code") in (*_NOT_ADMITTED, _CALL_LIMITED):
            raise _setback(answer)
        raise ALIPAY.unverified("ALIPAY_PUBLIC_KEY_FILE")


def connect(settings: Settings) -> Alipay:
    own = settings.group(AlipaySettings)
    ours = wallets.private_key(own, AlipaySettings.private_key_file)
    theirs = wallets.public_key(own, AlipaySettings.public_key_file)
    signer = AliPay(
        own.app_id,
        app_private_key_string=ours.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()),
        alipay_public_key_string=theirs.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo),
        sign_type="RSA2",
    )
    return Alipay(signer, theirs, own)


def _opened(body: str, method: str) -> tuple[dict[str, Any], str, str]:
    """The answer in a body, the very characters of it, which are what Alipay signs, and the signature."""
    envelope = json.loads(body)
    name = re.search(rf'"({method.replace(".", "_")}|error)_response"\s*:\s*(?=\{{)', body)
    if not (name and isinstance(envelope, dict)):
        raise ValueError("not an answer of Alipay's")
    answer, end = json.JSONDecoder().raw_decode(body, name.end())
    return answer, body[name.end() : end], str(envelope.get("sign") or "")


def _numbers(transfer: Transfer) -> dict[str, str]:
    reference = transfer.payment_reference
    trade = {"trade_no": reference} if reference else {"out_trade_no": transfer.order_id}
    return {**trade, "out_request_no": transfer.id}


def _reference(answer: dict[str, Any]) -> str | None:
    """Alipay gives a refund no number of its own."""
    return one_line(str(answer.get("trade_no") or "")) or None


def _fen(yuan: object) -> int | None:
    try:
        return parse_amount(str(yuan), "CNY", zero=True)
    except Invalid:
        return None


def _setback(answer: dict[str, Any]) -> Setback:
    code = answer.get("code")
    name = one_line(str(answer.get("sub_code") or code), 60).removeprefix("aop.")
    if code in _NOT_ADMITTED:
        return ALIPAY.rejected(name, _CREDENTIALS)
    if code == _CALL_LIMITED:
        return ALIPAY.later(name)
    if name == "ACQ.SELLER_BALANCE_NOT_ENOUGH":
        return ALIPAY.short_of_money()
    if name == "ACQ.DISCORDANT_REPEAT_REQUEST":
        return Setback(Result.UNKNOWN, OTHER_AMOUNT, needs_person=True)
    if name in _BY_HAND:
        return ALIPAY.by_hand(_BY_HAND[name])
    if name in _REFUSED:
        return ALIPAY.refused(name)
    return ALIPAY.unclear(name, needs_person=code != "20000" and name not in _PASSING)


def _more_than_known(transfer: Transfer, running_total_minor: int | None) -> Text | None:
    known = Money(transfer.earlier_minor + transfer.amount_minor, "CNY")
    if running_total_minor is None:
        return ALIPAY.incomplete("refund_fee").text
    if running_total_minor <= known.minor:
        return None
    total = Money(running_total_minor, "CNY")
    return Text(
        "Paid, but Alipay has now refunded {total} on this order, against {known} known when this was "
        "requested. Look for a refund made elsewhere with `refund-graph reconcile BILL`, then run "
        "`refund-graph payouts done`.",
        total=total,
        known=known,
    )
