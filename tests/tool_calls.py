"""Tool calls for a `ScriptedModel`."""


def create_refund_call(order_id, reason_code=None, *items, **arguments):
    """Each of `items` is a SKU, a quantity and optionally a reason code."""
    arguments |= {"reason_code": reason_code} if reason_code else {}
    if items:
        arguments["items"] = [dict(zip(("sku", "quantity", "reason_code"), item, strict=False)) for item in items]
    return {"name": "execute_small_refund", "args": {"order_id": order_id, **arguments}}


def create_reply_call(kind, **arguments):
    return {"name": "reply", "args": {"kind": kind, **arguments}}
