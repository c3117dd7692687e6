"""Files in our own format."""

HEADER = "order_id,customer,currency,total,shipping,refunded,status,sku,item,quantity,unit_price"
MUG_AND_TEA = ("MUG,Mug,1,30", "TEA,Tea,1,70")


def order(
    order_id="A1", *lines, customer="ana@example.com", total=100, shipping=0, refunded=0, status="delivered", code="CNY"
):
    """A line is its SKU, name, quantity and unit price."""
    head = f"{order_id},{customer},{code},{total},{shipping},{refunded},{status}"
    return "".join(f"{head},{line}\n" for line in lines or MUG_AND_TEA)


def file_of(*orders, **one):
    return f"{HEADER}\n{''.join(orders) or order(**one)}"
