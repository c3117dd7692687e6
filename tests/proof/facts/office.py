"""The product as its users reach it: commands, and a policy file. Every payment is judged before the next command."""

import json
import shlex
import tempfile
from collections import Counter
from decimal import Decimal
from pathlib import Path

from tests.gateways.shop_rig import SECRET
from tests.proof.facts import checker
from tests.proof.facts.notes import Notes, Request
from tests.proof.facts.world import total_of, units_of

FIRST_SHOP, SECOND_SHOP = "default", "south"
ENDED = ("rejected", "withdrawn", "expired")


class Office:
    def __init__(self, store, back_end, orders):
        self.store, self.back_end, self.orders = store, back_end, orders
        self.notes, self.transcript, self.reached, self.faults = Notes(), [], Counter(), []
        self.threads, self.pages, self.offers, self.backup = {}, [], [], None
        back_end.open_for(orders)
        store.set(REFUND_GRAPH_SHOP_URL=back_end.url, REFUND_GRAPH_SHOP_SECRET=SECRET)
        self.move_to_an_empty_store()

    def move_to_an_empty_store(self):
        folder = Path(tempfile.mkdtemp(dir=self.store.folder))
        self.store.start_afresh(folder / "home", postgres=bool(self.store.cluster))

    @property
    def story(self):
        return "\n".join(self.transcript)

    @property
    def kinds_of_fault(self):
        return sorted({fault.kind for fault in self.faults})

    def log(self, line):
        self.transcript.append(line)

    def run(self, *arguments, stdin="", asking=None):
        """The command's JSON, or None if it refused. An older release refuses the flags that it lacks."""
        typed = shlex.join(each.name if isinstance(each, Path) else str(each) for each in arguments)
        try:
            result = self.store.cli(*arguments, "--json", stdin=stdin)
        except Exception as error:
            self.report([checker.Fault("crash", f"{typed}: {error!r}")])
            return None
        answer = json.loads(result.out) if result.code == 0 or result.out.strip() else None
        refunds = answer if isinstance(answer, list) else (answer or {}).get("refunds", [])
        outcome = ", ".join(map(_described, refunds)) if result.code == 0 else " ".join(result.err.split())
        self.log(f"$ {typed}" + (f" <<< {stdin!r}" if stdin else "") + (f"  -> {outcome}" if outcome else ""))
        if asking and refunds:
            self.notes.requests[answer["thread"]] = asking
        for refund in refunds:
            self._read(refund, is_new=refund["id"] not in self.threads)
        if asking and refunds:
            self.weigh(asking)
        while self.back_end.unjudged:
            self.judge(self.back_end.unjudged.pop(0))
        return answer if result.code == 0 else None

    def order_of(self, request):
        return next(order for order in self.orders if str(order) == request.order)

    def request_behind(self, refund_id):
        return self.notes.requests[self.threads[refund_id]]

    def name(self, order):
        """With its shop, once the product keeps two shops apart."""
        return f"{order.shop}:{order.id}" if self.notes.two_shops else order.id

    def least_left(self, order):
        """With every request counted as paid, and every refund made elsewhere, whether or not it was imported."""
        # A file that counts a payment which later bounced does not say that it is the older word.
        filed = str(order) in self.notes.filed_as_refunded
        gone = [each for each in order.repayments if each.elsewhere or (each.bounced and filed)]
        return self.notes.known(order).sale.total - total_of(gone) - total_of(self.notes.open_on(order))

    def new_request(self, order, customer=None, line=None, named=None):
        known = self.notes.known(order)
        others = known.sale.units - units_of(order.standing) - units_of(self.notes.open_on(order)) - Counter([line])
        return Request(str(order), known, customer, line, named and Decimal(named), not others, self.least_left(order))

    def weigh(self, request):
        """Payments that this very command made are the request's own, so they do not count against it."""
        order, own = self.order_of(request), self.back_end.unjudged
        request.objections = checker.objections(self.notes, self.orders, order, request, own)

    def judge(self, paid):
        if paid.refund_id not in self.threads:
            self.run("refunds", "list", "--limit", 1000)
        request = self.request_behind(paid.refund_id)
        paid.line = request.line
        self.log(f"PAID {paid}")
        paid.automatic_for = None if request.approvals else request.known.sale.owner
        self.reached.update([f"paid {paid.route}", "paid after review" if request.approvals else "paid automatically"])
        self.report(checker.judge(paid, request, self.notes, self.orders))

    def report(self, faults):
        """The run goes on, so that one fault does not hide another."""
        for fault in faults:
            self.log(f"FAULT {fault.kind}: {fault.what}")
            self.faults.append(fault)

    def _read(self, refund, is_new):
        self.threads[refund["id"]] = refund["thread"]
        request = self.notes.requests[refund["thread"]]
        if is_new and not request.amount:
            request.amount = Decimal(refund["amount"])
            self.reached["requests"] += 1
        if request.briefing is None or refund["reasons"] != request.reasons:
            request.reasons, request.briefing = refund["reasons"], self.notes.known(self.order_of(request))
        request.dropped = refund["status"] in ENDED
        if refund["status"] == "succeeded":
            for each in self.order_of(request).standing:
                each.lost &= each.refund_id != refund["id"]


def _described(refund):
    remarks = [*refund["reasons"], refund["problem"], refund.get("not_owed") and "NOT OWED"]
    remarks = " ".join(filter(None, remarks))
    return f"{refund['id'][-4:]} {refund['amount']} {refund['status']}" + (f" ({remarks})" if remarks else "")
