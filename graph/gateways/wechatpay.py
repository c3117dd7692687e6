"""WeChat Pay's API v3, with the WeChat Pay public key.

wechatpayv3 signs the requests, but cannot put a time limit on sending one.
"""

import json
import re
from typing import Any

import httpx
from wechatpayv3.utils import build_authorization  # type: ignore[import-untyped]

from graph.domain.text import Text, one_line
from graph.gateways import wallets
from graph.gateways.base import Outcome, Result, Transfer
from graph.gateways.registry import WECHAT_PAY, WechatPaySettings
from graph.gateways.transport import NoAnswer, Transport
from graph.gateways.wallets import Setback, Wallet
from graph.settings import Settings

WECHAT = Wallet(WECHAT_PAY.label)
_ADDRESS = "https://api.mch.weixin.qq.com"
_REFUNDS = "/v3/refund/domestic/refunds"
_CREDENTIALS = "WECHATPAY_MCH_ID, WECHATPAY_CERT_SERIAL_NO, WECHATPAY_PRIVATE_KEY_FILE"
_OVERDUE = re.compile("退款期限|超期|超过一年")  # v3 documents no code for this, so the message has to tell
_ABNORMAL = Text(
    "WeChat Pay could not return the money to the buyer's card. Do not pay it again: settle it under "
    "abnormal refunds (异常退款) in the merchant console, then run `refund-graph recover`."
)
_CLOSED = Text(
    "WeChat Pay closed the refund unpaid. Check the account's balance, then request a new refund or pay another way."
)
_STATUSES = {
    "SUCCESS": Outcome(Result.SUCCEEDED),
    "PROCESSING": Outcome(Result.PENDING),
    "ABNORMAL": Outcome(Result.PENDING, problem=_ABNORMAL, needs_person=True),
    "CLOSED": Outcome(Result.FAILED, problem=_CLOSED, needs_person=True),
}


class WechatPay:
    """One refund number pays once, however often it is sent."""

    quiet_seconds = 0.0
    watch_days = 0
    checks_payment = False

    def __init__(self, own: WechatPaySettings) -> None:
        self._merchant_id, self._certificate_serial = own.merchant_id, own.certificate_serial
        self._our_key = wallets.private_key(own, WechatPaySettings.private_key_file)
        self._their_key = wallets.public_key(own, WechatPaySettings.public_key_file)
        self._their_key_id = own.public_key_id
        self._address, self._transport = own.address or _ADDRESS, Transport(own.timeout_seconds)

    def send(self, transfer: Transfer) -> Outcome:
        if transfer.currency != "CNY":
            return WECHAT.by_hand(wallets.NOT_YUAN).outcome
        reference = transfer.payment_reference
        fields = {
            **({"transaction_id": reference} if reference else {"out_trade_no": transfer.order_id}),
            "out_refund_no": transfer.id,
            "amount": {"refund": transfer.amount_minor, "total": transfer.order_total_minor, "currency": "CNY"},
            "reason": wallets.REASON,
        }
        try:
            status, answer = self._call("POST", _REFUNDS, fields)
        except Setback as setback:
            return setback.outcome
        if status != 200:
            return _setback(status, answer).outcome
        outcome = _outcome(answer)
        # This reply only means accepted. The query says whether it was paid.
        return outcome._replace(result=Result.PENDING) if outcome.result == Result.SUCCEEDED else outcome

    def find(self, transfer: Transfer) -> Outcome:
        try:
            status, answer = self._call("GET", f"{_REFUNDS}/{transfer.id}")
        except Setback as setback:
            return setback.unknown
        if (status, answer.get("code")) == (404, "RESOURCE_NOT_EXISTS"):
            return Outcome(Result.ABSENT)
        return _outcome(answer) if status == 200 else _setback(status, answer).unknown

    def payment(self, transfer: Transfer) -> None:
        return None

    def listed(self, since: float) -> None:
        return None

    def check(self) -> Text:
        """The echo comes back signed, so it tries WeChat Pay's key as well as ours. API v3 has no test mode."""
        try:
            status, answer = self._call("POST", "/v3/security/echo", {"echo_message": "refund-graph"})
        except Setback as setback:
            raise setback.error from None
        if status != 200:
            raise _setback(status, answer).error
        return wallets.LIVE

    def _call(self, method: str, path: str, fields: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        """One request. A 2xx answer must be signed; a refusal may not be."""
        body = json.dumps(fields) if fields else None
        signed = build_authorization(path, method, self._merchant_id, self._certificate_serial, self._our_key, body)
        headers = {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "Authorization": signed,
            "Wechatpay-Serial": self._their_key_id,
        }
        try:
            response = self._transport.request(method, self._address + path, headers, body)
        except NoAnswer as error:
            raise WECHAT.no_answer(error) from None
        if response.is_success and not self._is_signed(response):
            raise WECHAT.unverified("WECHATPAY_PUBLIC_KEY_FILE, WECHATPAY_PUBLIC_KEY_ID")
        try:
            answer = response.json()
        except ValueError:
            answer = None
        return response.status_code, answer if isinstance(answer, dict) else {}

    def _is_signed(self, response: httpx.Response) -> bool:
        key_id, timestamp, nonce, signature = (
            response.headers.get(f"Wechatpay-{name}", "") for name in ("Serial", "Timestamp", "Nonce", "Signature")
        )
        message = f"{timestamp}\n{nonce}\n".encode() + response.content + b"\n"
        return key_id == self._their_key_id and wallets.is_signed(self._their_key, message, signature)


def connect(settings: Settings) -> WechatPay:
    return WechatPay(settings.group(WechatPaySettings))


def _outcome(answer: dict[str, Any]) -> Outcome:
    status, amount = one_line(str(answer.get("status") or "-"), 60), answer.get("amount")
    fen = amount.get("refund") if isinstance(amount, dict) else None
    if status == "SUCCESS" and not isinstance(fen, int):
        return WECHAT.incomplete("amount.refund").outcome
    return (_STATUSES.get(status) or WECHAT.unclear(status).outcome)._replace(
        reference=one_line(str(answer.get("refund_id") or "")) or None,
        amount_minor=fen if isinstance(fen, int) else None,
    )


def _setback(status: int, answer: dict[str, Any]) -> Setback:
    code, message = one_line(str(answer.get("code") or f"HTTP {status}"), 60), str(answer.get("message") or "-")
    if not 400 <= status < 500 or code in ("SYSTEM_ERROR", "BIZERR_NEED_RETRY"):
        return WECHAT.unclear(code)
    if status == 429 or code == "FREQUENCY_LIMITED" or (code == "INVALID_REQUEST" and "频率" in message):
        return WECHAT.unclear(code)  # WeChat Pay may be working on a refund that it answers with a rate limit
    if status == 401 or code in ("SIGN_ERROR", "NO_AUTH", "MCH_NOT_EXISTS"):
        return WECHAT.rejected(code, _CREDENTIALS)
    if code == "NOT_ENOUGH":
        return WECHAT.short_of_money()
    if code == "USER_ACCOUNT_ABNORMAL":
        return WECHAT.by_hand(wallets.NO_BUYER)
    if code == "TRADE_OVERDUE" or (code == "INVALID_REQUEST" and _OVERDUE.search(message)):
        return WECHAT.by_hand(wallets.WINDOW_CLOSED)
    if code in ("INVALID_REQUEST", "PARAM_ERROR", "RESOURCE_NOT_EXISTS"):
        return WECHAT.refused(f"{code}: {one_line(message, 100)}")
    return WECHAT.unclear(code, needs_person=True)
