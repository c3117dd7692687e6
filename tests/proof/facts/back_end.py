"""The careless shop, serving the world's live orders and paying into the world."""

from decimal import Decimal

from tests.loopback import Reply
from tests.proof.facts.world import BY_THE_BACK_END, Repayment
from tests.proof.shop import Shop


class BackEnd(Shop):
    def open_for(self, orders):
        self.reset()
        self.orders = {order.id: order for order in orders if order.live}
        self.unjudged, self.turning_away = [], False

    def answer(self, request):
        return Reply(401) if self.turning_away and request.method == "POST" else super().answer(request)

    def order(self, order_id):
        return self.orders[order_id].export().as_json() if order_id in self.orders else None

    def pay(self, refund_id, order_id, amount, currency="CNY"):
        order = self.orders[order_id]
        order.repayments.append(Repayment(order, Decimal(amount), BY_THE_BACK_END, refund_id))
        self.unjudged.append(order.repayments[-1])
        self.statuses[refund_id] = "succeeded"

    def bounce(self, repayment):
        repayment.bounced, self.statuses[repayment.refund_id] = True, "failed"
