"""An Alipay that verifies our signatures, signs its answers and pays each request number once."""

import json
from contextlib import contextmanager
from decimal import Decimal
from urllib.parse import parse_qsl, urlsplit

from tests.gateways import wallets
from tests.gateways.faults import FaultProxy
from tests.gateways.rig import ORDERS, Rig, import_orders
from tests.loopback import Reply, Server

APP_ID = "2021000000000001"
TRADES = {"A-1001": "2027010222001400000001", "A-1002": "2027010222001400000002"}
SUCCESS = {"code": "10000", "msg": "Success"}


def failure(sub_code, code="40004"):
    return {"code": code, "sub_code": sub_code, "sub_msg": "业务处理失败"}


def parameters(request):
    return dict(parse_qsl(urlsplit(request.path).query))


def is_send(request):
    return parameters(request).get("method") == "alipay.trade.refund"


class FakeAlipay(Server):
    """Each entry of `scripted` answers one refund request in place of paying it."""

    def __init__(self):
        super().__init__()
        self.refunds, self.received, self.scripted = {}, [], []
        self.trusts, self.signs_as = "merchant", "platform"

    def answer(self, request):
        sent = parameters(request)
        signature, signer = sent.pop("sign"), self.signs_as
        if sent["app_id"] != APP_ID:
            answer, signer = failure("isv.invalid-app-id", "40002"), None
        elif not wallets.signed_by(self.trusts, "&".join(f"{k}={v}" for k, v in sorted(sent.items())), signature):
            answer = failure("isv.invalid-signature", "40002")
        elif not wallets.beijing(-15) < sent["timestamp"] < wallets.beijing(15):
            answer = failure("isv.invalid-timestamp", "40002")
        else:
            answer = (self.refund if is_send(request) else self.query)(json.loads(sent["biz_content"]))
        text = json.dumps(answer, ensure_ascii=False)
        signed = f',"sign":"{wallets.sign(signer, text)}"' if signer else ""
        return Reply(200, f'{{"{sent["method"].replace(".", "_")}_response":{text}{signed}}}')

    def order_of(self, fields):
        if "trade_no" in fields:
            return next((order for order, trade in TRADES.items() if trade == fields["trade_no"]), None)
        return fields["out_trade_no"] if fields["out_trade_no"] in TRADES else None

    def refund(self, fields):
        self.received.append(fields)
        if self.scripted:
            return self.scripted.pop(0)
        if not (order := self.order_of(fields)):
            return failure("ACQ.TRADE_NOT_EXIST")
        number, amount = (order, fields["out_request_no"]), fields["refund_amount"]
        if self.refunds.get(number, amount) != amount:
            return failure("ACQ.DISCORDANT_REPEAT_REQUEST")
        after = {**self.refunds, number: amount}
        total = sum(Decimal(paid) for (of, _), paid in after.items() if of == order)
        if total > Decimal(ORDERS[order]):
            return failure("ACQ.REASON_TRADE_REFUND_FEE_ERR")
        change, self.refunds = "N" if number in self.refunds else "Y", after
        return {**SUCCESS, "trade_no": TRADES[order], "fund_change": change, "refund_fee": str(total)}

    def query(self, fields):
        if not (order := self.order_of(fields)):
            return failure("ACQ.TRADE_NOT_EXIST")
        if not (amount := self.refunds.get((order, fields["out_request_no"]))):
            return SUCCESS
        return {**SUCCESS, "trade_no": TRADES[order], "refund_amount": amount, "refund_status": "REFUND_SUCCESS"}


@contextmanager
def alipay_behind_a_proxy(store):
    with FakeAlipay() as alipay, FaultProxy(alipay.url, is_send) as proxy:
        alipay.proxy = proxy
        store.set(ALIPAY_APP_ID=APP_ID, REFUND_GRAPH_ALIPAY_API_BASE=proxy.url, **wallets.key_files(store, "ALIPAY"))
        import_orders(store, "alipay", TRADES)
        yield alipay


@contextmanager
def rig(store):
    with alipay_behind_a_proxy(store) as alipay:

        def reject_key(on):
            alipay.trusts = "stranger" if on else "merchant"

        yield Rig(alipay.proxy, lambda: list(alipay.refunds.values()), reject_key, wallets.secret())
