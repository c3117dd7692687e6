"""Each feature through a running server on a full store, at a usual size and at ten times that. In milliseconds."""

import io
import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import count
from statistics import median

import httpx
from PIL import Image

from benchmarks.in_process import STAFF
from benchmarks.rig import ROOMY_POLICY, Trial, stand_in_shop
from graph import RefundDesk
from graph.ledger import flags
from graph.orders.files.options import ReadOptions
from graph.service.wiring import App
from graph.web.pages.visits import SESSION_COOKIE

TIMES = 5
Figures = dict[str, float]


def _ms(work: Callable[[], object], times: int = TIMES) -> float:
    def once() -> float:
        started = time.perf_counter()
        if isinstance(answer := work(), httpx.Response) and answer.is_error:
            answer.raise_for_status()
        return 1000 * (time.perf_counter() - started)

    return median(once() for _ in range(times))


def _orders(store: Trial, desk: RefundDesk, size: int) -> Iterator[str]:
    """Of 3 lines for each `size`, all one customer's."""
    names = [f"F{size}-{number}" for number in range(100 * size)]
    rows = [
        f"{name},f{size},CNY,{3 * size},delivered,2027-01-01,S{line},Item {line},1"
        for name in names
        for line in range(3 * size)
    ]
    path = store.home / "features.csv"
    path.write_text("\n".join(["order_id,customer,currency,total,status,ordered_at,sku,item,unit_price", *rows]))
    desk.orders.import_file(path, ReadOptions("sandbox"))
    return iter(names)


def _photo(number: int) -> bytes:
    """As a phone takes it: 12 million pixels."""
    saved = io.BytesIO()
    Image.effect_noise((1000, 750), 40 + number).resize((4000, 3000)).convert("RGB").save(saved, "JPEG", quality=90)
    return saved.getvalue()


def _customers(desk: RefundDesk, client: httpx.Client, orders: Iterator[str], size: int) -> Figures:
    link, order, photos = desk.links.create(f"f{size}").url, next(orders), [_photo(number) for number in range(size)]

    def guided() -> httpx.Response:
        asked = {"order_id": next(orders), "customer": f"f{size}", "items": {"S0": 1}, "reason_code": "damaged"}
        thread = client.post("/api/cases", json=asked).json()["thread"]
        return client.post(f"/api/cases/{thread}/confirmation", json={"confirm": True})

    def upload() -> None:
        thread = desk.open(next(orders), amount="1", by=STAFF).thread
        for photo in photos:
            client.post(f"/api/cases/{thread}/photos", files={"file": photo}).raise_for_status()

    return {
        "A customer's page, with orders of 3 or 30 lines": _ms(lambda: client.get(link)),
        "Its picker": _ms(lambda: client.get(link, params={"order": order})),
        "A guided request, confirmed and paid": _ms(guided),
        "1 or 10 photos from a phone": _ms(upload, 3),
    }


def _staff(desk: RefundDesk, client: httpx.Client, orders: Iterator[str], size: int) -> Figures:
    returns = iter(
        [desk.open(next(orders), reason_code="not_wanted", by=STAFF).refunds[0].id for _ in range(25 * size)]
    )
    for number in range(5 * size):
        desk.people.create_token(f"token-{size}-{number}", "agent")
    order, numbers = next(orders), count()

    def mcp(tool: str, **arguments: object) -> httpx.Response:
        call = {
            "jsonrpc": "2.0",
            "id": next(numbers),
            "method": "tools/call",
            "params": {"name": tool, "arguments": arguments},
        }
        return client.post("/mcp", json=call, headers={"Accept": "application/json, text/event-stream"})

    return {
        "The returns page, with 25 or 250 on their way": _ms(lambda: client.get("/returns")),
        "Receiving a return and paying it": _ms(lambda: client.post(f"/api/refunds/{next(returns)}/receipt")),
        "MCP `get_order`": _ms(lambda: mcp("get_order", order_id=order)),
        "MCP `request_refund`": _ms(lambda: mcp("request_refund", order_id=next(orders), items={"S0": 1})),
        "The list of orders": _ms(lambda: client.get("/orders")),
        "An order's page": _ms(lambda: client.get(f"/orders/{order}")),
        "The people page, with 5 or 50 tokens": _ms(lambda: client.get("/people")),
        "The policy page": _ms(lambda: client.get("/policy")),
        "A policy's preview": _ms(lambda: client.post("/policy", data=_preview(client))),
        "The payouts page": _ms(lambda: client.get("/payouts")),
        "A search for part of a name that many have": _ms(lambda: client.get("/search?q=c1")),
        "A search for part of a name that none has": _ms(lambda: client.get("/search?q=nobody")),
    }


def _preview(client: httpx.Client) -> dict[str, str]:
    token = re.findall(r'name="csrf" value="(\w+)"', client.get("/terms").text)[0]
    blank = dict.fromkeys(
        ("approval_expires_hours", "never_automatic_skus", "never_automatic_customers", "returns.address"), ""
    )
    return {"csrf": token, "do": "preview", "version": "0", "window_days": "9", "returns.days": "9", **blank}


def _sync(store: Trial, size: int) -> Figures:
    with stand_in_shop("woocommerce", 1000 * size) as settings:
        store.settings |= settings
        return {"`orders sync` of 1,000 or 10,000 orders": 1000 * store.timed("orders", "sync")[0]}


def measure(store: Trial, desk: RefundDesk) -> list[Figures]:
    """It leaves the store real, so it comes last."""
    roomy = f'window_days = 100000\n[returns]\naddress = "Dock 1"\n{ROOMY_POLICY}customer_30_days = "1000000"\n'
    (store.home / "policy.toml").write_text(roomy)
    desk.people.add_user("owner", "admin", "long enough")
    headers = {"Authorization": f"Bearer {desk.people.create_token('owner', 'admin')}"}
    with store.serving() as (url, _), httpx.Client(base_url=url, headers=headers, timeout=120) as client:
        client.cookies.set(SESSION_COOKIE, desk.people.sign_in("owner", "long enough") or "")
        columns = []
        for size in (1, 10):
            orders = _orders(store, desk, size)
            columns.append(_customers(desk, client, orders, size) | _staff(desk, client, orders, size))
    with closing(App(desk.settings)) as app, app.books.database.write() as connection:
        flags.put(connection, "money", "real")
    return [column | _sync(store, size) for column, size in zip(columns, (1, 10), strict=True)]
