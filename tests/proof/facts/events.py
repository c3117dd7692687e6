"""Steps that happen at the shop, of which the product hears only through a file or the back end.

Each takes the office and its own source of chance, and returns whether it had anything to do.
"""

from decimal import Decimal

from tests.proof.facts.world import BY_THE_BACK_END, BY_THE_SHOP, Repayment, units_of


def _change(office, order, sale):
    order.keep_an_export()
    order.sale = sale
    lines = ", ".join(f"{line.quantity} {line.name} {line.sku or '(no SKU)'} at {line.price}" for line in sale.lines)
    office.log(f"{order} is now {sale.owner}'s, {sale.status}, {lines}")
    return order


def change_a_sku(office, chance, order):
    """Of a line that has gone back, if there is one, since that is the line that must be recognised."""
    line = chance.choice([line for line in order.sale.lines if line not in order.lines_left] or order.sale.lines)
    sku = chance.choice([f"NEW-{chance.randrange(100)}", chance.choice(order.sale.lines).sku])
    return sku != line.sku and _change(office, order, order.sale.edited(line, sku=sku))


def shrink_an_order(office, chance, order):
    """A line that has not gone back is removed, or its price is cut."""
    lines = [line for line in order.sale.lines if not units_of(order.repayments)[line.name]]
    if not lines:
        return None
    line = chance.choice(lines)
    sale = chance.choice([order.sale.without(line), order.sale.edited(line, price=line.price // 2 + 1)])
    return sale.lines and sale.total >= order.refunded and _change(office, order, sale)


def change_the_status(office, chance, order):
    status = chance.choice(["unpaid", "unpaid", "disputed"]) if order.sale.status == "delivered" else "delivered"
    return _change(office, order, order.sale._replace(status=status))


def change_the_owner(office, chance, order):
    owner = f"{chance.choice(['dora', 'emil', 'fern'])}@{order.shop}.example"
    return owner != order.sale.owner and _change(office, order, order.sale._replace(owner=owner))


def refund_at_the_shop(office, chance, order):
    left = order.sale.total - order.refunded
    line, amount = chance.choice([(None, left), (None, 10), *((line.name, line.price) for line in order.lines_left)])
    if not 0 < amount <= left:
        return None
    order.keep_an_export()
    order.repayments.append(Repayment(order, Decimal(amount), BY_THE_SHOP, line=line))
    office.log(f"PAID {order.repayments[-1]}")
    return order


def bounce(office, chance):
    sent = [each for order in office.orders for each in order.standing if each.route == BY_THE_BACK_END]
    if not sent:
        return False
    repayment = chance.choice(sent)
    repayment.order.keep_an_export()
    office.back_end.bounce(repayment)
    office.log(f"BOUNCED {repayment}")
    if chance.random() < 0.8:
        office.run("recover")
    return True


def break_or_mend_the_back_end(office, chance):
    """While it turns refunds away, they stay approved and unsent."""
    office.back_end.turning_away = not office.back_end.turning_away
    office.log("The back end " + ("turns refunds away" if office.back_end.turning_away else "works again"))
    if not office.back_end.turning_away and chance.random() < 0.7:
        office.run("recover")
    return True
