"""A WeChat Pay that verifies our signatures, signs its answers and takes each refund number once."""

import json
import re
import secrets
import time
from contextlib import contextmanager
from decimal import Decimal

from tests.gateways import wallets
from tests.gateways.faults import FaultProxy
from tests.gateways.rig import ORDERS, Rig, import_orders
from tests.loopback import Reply, Server

MCH_ID, SERIAL_NO, KEY_ID = "1900000001", "5157F09EFDC096DE15EBE81A47057A72", "PUB_KEY_ID_0119000000010001"
TRANSACTIONS = {"A-1001": "4200000000202701020000000001", "A-1002": "4200000000202701020000000002"}
REFUNDS = "/v3/refund/domestic/refunds"
SCHEME = "WECHATPAY2-SHA256-RSA2048"


def failure(status, code, message="请求失败"):
    return status, {"code": code, "message": message}


class FakeWechatPay(Server):
    """A refund is accepted as `accepts_as`, and found as `ends_as`. `scripted` answers refund requests instead."""

    def __init__(self):
        super().__init__()
        self.refunds, self.received, self.scripted, self.paths = {}, [], [], []
        self.trusts, self.signs_as, self.key_id = "merchant", "platform", KEY_ID
        self.accepts_as, self.ends_as = "PROCESSING", "SUCCESS"

    def paid(self):
        return [str(Decimal(refund["amount"]["refund"]).scaleb(-2)) for refund in self.refunds.values()]

    def answer(self, request):
        self.paths.append(request.path)
        status, answer = self.route(request) if self.admits(request) else failure(401, "SIGN_ERROR")
        body, now, nonce = json.dumps(answer, ensure_ascii=False), str(int(time.time())), secrets.token_hex(16)
        if not self.signs_as:
            return Reply(status, body)
        signature = wallets.sign(self.signs_as, f"{now}\n{nonce}\n{body}\n")
        marks = {"Timestamp": now, "Nonce": nonce, "Serial": self.key_id, "Signature": signature}
        return Reply(status, body, {f"Wechatpay-{k}": v for k, v in {**marks, "Signature-Type": SCHEME}.items()})

    def admits(self, request):
        scheme, _, rest = request.headers["Authorization"].partition(" ")
        sent = dict(re.findall(r'(\w+)="([^"]*)"', rest))
        text = f"{request.method}\n{request.path}\n{sent['timestamp']}\n{sent['nonce_str']}\n{request.body.decode()}\n"
        known = (scheme, sent["mchid"], sent["serial_no"]) == (SCHEME, MCH_ID, SERIAL_NO)
        return known and wallets.signed_by(self.trusts, text, sent["signature"])

    def route(self, request):
        if (request.method, request.path) == ("POST", "/v3/security/echo"):
            return 200, json.loads(request.body)
        if (request.method, request.path) == ("POST", REFUNDS):
            return self.refund(json.loads(request.body))
        if refund := self.refunds.get(request.path.removeprefix(f"{REFUNDS}/")):
            return 200, {**refund, "status": self.ends_as}
        return failure(404, "RESOURCE_NOT_EXISTS")

    def refund(self, fields):
        self.received.append(fields)
        if self.scripted:
            return self.scripted.pop(0)
        number, amount = fields["out_refund_no"], fields["amount"]
        orders = {transaction: order for order, transaction in TRANSACTIONS.items()}
        order = orders.get(fields["transaction_id"]) if "transaction_id" in fields else fields["out_trade_no"]
        if order not in ORDERS:
            return failure(404, "RESOURCE_NOT_EXISTS")
        if not re.fullmatch(r"[\w|*@-]{1,64}", number, re.ASCII) or amount["currency"] != "CNY":
            return failure(400, "PARAM_ERROR")
        if amount["total"] != Decimal(ORDERS[order]) * 100 or self.refunds.get(number, fields)["amount"] != amount:
            return failure(400, "INVALID_REQUEST", "订单金额或退款金额与之前请求不一致")
        others = [r for r in self.refunds.values() if r["out_trade_no"] == order and r["out_refund_no"] != number]
        if amount["refund"] + sum(r["amount"]["refund"] for r in others) > amount["total"]:
            return failure(400, "INVALID_REQUEST", "申请退款金额超过订单可退金额")
        new = {"refund_id": f"503{len(self.refunds):026}", "out_refund_no": number, "out_trade_no": order}
        return 200, {**self.refunds.setdefault(number, {**new, "amount": amount}), "status": self.accepts_as}


@contextmanager
def wechat_behind_a_proxy(store):
    with FakeWechatPay() as wechat, FaultProxy(wechat.url, lambda request: request.path == REFUNDS) as proxy:
        wechat.proxy = proxy
        store.set(WECHATPAY_MCH_ID=MCH_ID, WECHATPAY_CERT_SERIAL_NO=SERIAL_NO, WECHATPAY_PUBLIC_KEY_ID=KEY_ID)
        store.set(REFUND_GRAPH_WECHATPAY_API_BASE=proxy.url, **wallets.key_files(store, "WECHATPAY"))
        import_orders(store, "wechatpay", TRANSACTIONS)
        yield wechat


@contextmanager
def rig(store):
    with wechat_behind_a_proxy(store) as wechat:

        def reject_key(on):
            wechat.trusts = "stranger" if on else "merchant"

        yield Rig(wechat.proxy, wechat.paid, reject_key, wallets.secret())
