"""Steps in which people ask for refunds, decide them and pay them."""

from decimal import Decimal

from tests.proof.facts import checker
from tests.proof.facts.notes import Approval
from tests.proof.facts.world import BY_HAND, Repayment, units_of

TO_PAY = ("awaiting_payout", "failed", "approved")


def _order_and_line(office, chance):
    """Mostly a line that nobody has asked for, or nearly every request would be refused."""
    order = chance.choice([order for order in office.orders if office.notes.known(order)])
    sale = office.notes.known(order).sale
    unasked = sale.units - units_of(office.notes.open_on(order))
    lines = [line for line in sale.lines if unasked[line.name]] if chance.random() < 0.65 else []
    return order, sale, chance.choice(lines or sale.lines)


def staff_ask_for_an_item(office, chance):
    order, sale, line = _order_and_line(office, chance)
    word = chance.choice([line.name, line.name, line.sku or line.name, f"#{sale.lines.index(line) + 1}"])
    amount = chance.choice([None] * 5 + [5])
    request = office.new_request(order, line=line.name, named=amount)
    name = order.id if chance.random() < 0.1 else office.name(order)
    return office.run("run", name, "--item", word, *(["--amount", amount] if amount else []), asking=request)


def staff_ask_for_the_rest(office, chance):
    order, _, _ = _order_and_line(office, chance)
    amount = chance.choice([None, None, 10])
    request = office.new_request(order, named=amount)
    return office.run("run", office.name(order), *(["--amount", amount] if amount else []), asking=request)


def _chat(office, customer, message, *flags, asking=None):
    case = office.run("chat", "--customer", customer, *flags, stdin=message, asking=asking)
    if case:
        office.report(checker.judge_reply(case["reply"], customer, office.notes))
    return case


def customer_asks(office, chance):
    order, sale, line = _order_and_line(office, chance)
    customer = chance.choice([sale.owner] * 6 + [export.sale.owner for export in order.exports[:1]])
    request = office.new_request(order, customer, line.name)
    message = f"The {line.name} from order {order.id} arrived broken, please refund it."
    case = _chat(office, customer, message, asking=request)
    if not (case and case["refunds"]):
        return False
    office.offers.append(case["thread"])
    return chance.random() < 0.5 or customer_confirms(office, chance)


def customer_confirms(office, chance):
    if not office.offers:
        return False
    thread = office.offers.pop()
    request = office.notes.requests[thread]
    request.confirmed = True
    office.weigh(request)
    office.reached["confirmations"] += 1
    return _chat(office, request.customer, "yes", "--thread", thread)


def customer_asks_for_news(office, chance):
    order, sale, _ = _order_and_line(office, chance)
    return _chat(office, sale.owner, f"Where is my refund for order {order.id}?")


def _open_a_page(office, chance):
    """A waiting refund as a reviewer sees it, and the facts that its reasons rest on."""
    waiting = [] if office.notes.held else office.run("pending")
    waiting = [refund for refund in waiting if refund["status"] == "awaiting_approval"]
    refund = waiting and chance.choice(waiting)
    return refund and (refund, office.request_behind(refund["id"]).briefing)


def leave_a_page_open(office, chance):
    """A colleague may lower the amount meanwhile."""
    if not (page := _open_a_page(office, chance)):
        return False
    office.pages.append(page)
    if chance.random() < 0.6:
        _approve(office, *page, "reviewer-1", _lowered(page[0]))
    return True


def decide_on_an_old_page(office, chance):
    if not office.pages or office.notes.held:
        return False
    _approve(office, *office.pages.pop(), "reviewer-late")
    return True


def review(office, chance):
    if not (page := _open_a_page(office, chance)):
        return False
    refund = page[0]
    if chance.random() < 0.15:
        return reject(office, refund)
    reviewer = "reviewer-2" if refund["first_approver"] else "reviewer-1"
    amount = _lowered(refund) if chance.random() < 0.2 else None
    if not _approve(office, *page, reviewer, amount) and chance.random() < 0.7:
        for again in [each for each in office.run("pending") if each["id"] == refund["id"]]:
            _approve(office, again, office.request_behind(refund["id"]).briefing, reviewer)
    return True


def _lowered(refund):
    return Decimal(refund["amount"]) // 2


def reject(office, refund):
    office.request_behind(refund["id"]).rejected = True
    return office.run("resume", refund["thread"], "--refund", refund["id"], "--reject")


def _approve(office, refund, briefing, reviewer, amount=None):
    """Noted first, since the money may leave before the command ends."""
    request = office.request_behind(refund["id"])
    request.approvals.append(Approval(amount or Decimal(refund["amount"]), briefing))
    flags = ["--refund", refund["id"], "--approve", *(["--amount", amount] if amount else [])]
    flags += ["--version", refund["version"]] if "version" in refund else []
    office.store.set(LOGNAME=reviewer, USER=reviewer)
    if not (case := office.run("resume", refund["thread"], *flags)):
        request.approvals.pop()
        office.reached["approvals refused"] += 1
    elif briefing != request.known:
        office.reached["approvals that knew the news"] += 1
    return case


def pay_by_hand(office, chance):
    """Staff pay whatever the list does not tell them to leave, and record it afterwards."""
    rows = [] if office.notes.held else office.run("payouts", "list")
    rows = [row for row in rows if row["status"] in TO_PAY]
    if not rows:
        return False
    row = chance.choice(rows)
    request = office.request_behind(row["id"])
    if row.get("not_owed"):
        office.reached["payouts not owed"] += 1
        if chance.random() < 0.5 and office.run("payouts", "failed", row["id"], "--reason", "not owed"):
            request.dropped = True
        return True
    if row.get("paused"):
        return send_what_is_paused(office, row)
    # A refund that a gateway could not pay always has a problem, which need not be a warning.
    order, problem = office.order_of(request), row["problem"] or ""
    warned = bool(problem) if row["status"] == "awaiting_payout" else "Check before you pay" in problem
    order.repayments.append(Repayment(order, Decimal(row["amount"]), BY_HAND, row["id"], warned=warned))
    office.judge(order.repayments[-1])
    if not record_as_paid(office, row["id"]):
        office.report([checker.Fault("payout_not_recorded", f"{order.repayments[-1]}, as the list said to")])
        office.run("payouts", "failed", row["id"], "--reason", "paid, and could not be recorded")
    return True


def send_what_is_paused(office, row):
    """A person's yes, like a reviewer's."""
    request = office.request_behind(row["id"])
    knowing = request.approvals[-1].knowing if request.approvals else request.briefing
    request.approvals.append(Approval(Decimal(row["amount"]), knowing))
    if sent := office.run("payouts", "send", row["id"]):
        office.reached["paused refunds sent"] += 1
    else:
        request.approvals.pop()
    return sent


def record_as_paid(office, refund_id):
    done = ("payouts", "done", refund_id, "--reference", "transfer")
    return office.run(*done) or office.run(*done, "--already-paid")


def recover(office, chance):
    office.run("recover")
    return True
