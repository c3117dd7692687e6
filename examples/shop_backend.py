"""A shop's back end for refund-graph, with two orders in memory. Run it with the same REFUND_GRAPH_SHOP_SECRET.

python examples/shop_backend.py 9000
"""

import json
import os
import sys
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote

from standardwebhooks import Webhook, WebhookVerificationError

ORDERS: dict[str, dict[str, Any]] = {
    order_id: {
        "order_id": order_id,
        "customer": "c-1",
        "currency": "CNY",
        "total": total,
        "refunded": "0",
        "status": "delivered",
    }
    for order_id, total in (("A-1001", "80.00"), ("A-1002", "300.00"))
}
REFUNDS: dict[str, dict[str, str]] = {}
ONE_AT_A_TIME = threading.Lock()


def refund(request: dict[str, str]) -> dict[str, str]:
    """In a real shop, commit the id as `pending` under a unique constraint first, and only then move the money."""
    with ONE_AT_A_TIME:
        if request["id"] not in REFUNDS:
            order = ORDERS[request["order_id"]]
            refunded = Decimal(order["refunded"]) + Decimal(request["amount"])
            if refunded > Decimal(order["total"]):
                REFUNDS[request["id"]] = {"status": "failed", "reason": "more than was paid"}
            else:
                order["refunded"] = str(refunded)
                REFUNDS[request["id"]] = {"status": "succeeded", "reference": f"shop-{len(REFUNDS) + 1}"}
        return REFUNDS[request["id"]]


class Handler(BaseHTTPRequestHandler):
    def handle_request(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            Webhook(os.environ["REFUND_GRAPH_SHOP_SECRET"]).verify(body, dict(self.headers), json_parse=False)
        except WebhookVerificationError:
            return self.answer(401, {})
        if (self.command, self.path) == ("POST", "/refunds"):
            return self.answer(200, refund(json.loads(body)))
        kind, _, key = self.path.strip("/").partition("/")
        found = (ORDERS if kind == "orders" else REFUNDS).get(unquote(key))
        return self.answer(200 if found else 404, found or {})

    do_GET = do_POST = handle_request

    def answer(self, status: int, value: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
