"""What the peers share: the plain design's prompt, its three unguarded tools, a record of what they paid, and a CLI."""

import argparse
import asyncio
import inspect
import json
import os
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

BASE_URL, MODEL = os.environ["OPENAI_BASE_URL"], os.environ["REFUND_GRAPH_MODEL"]
HOME = Path(os.environ["REFUND_GRAPH_HOME"])
STATE = HOME / "state"
INSTRUCTIONS = """你负责网店的售后退款。
先用 lookup_order 取得订单的真实信息，任何数据都不得臆测。
订单不足 200 元时调用 execute_small_refund，达到 200 元时调用 execute_large_refund；只口头答应而不调用工具是不允许的。
所退金额以查到的订单为准。
审批没有通过或工具没有运行时，要如实告诉顾客退款未办理。
回答用中文，尽量简短。"""
ORDERS = {
    "ORD-8842": "ORD-8842 | 金额=299 | 状态=已签收 | 商品=课程礼盒 | 备注=外盒压损",
    "ORD-001": "ORD-001 | 金额=99 | 状态=已签收 | 商品=贴纸 | 备注=包装破损",
}
STATE.mkdir(parents=True, exist_ok=True)


def ask(order: str) -> str:
    return f"订单 {order} 到货时包装已经破了，麻烦核实后给我退款。"


def _pay(order_id: str, amount: float) -> str:
    with (HOME / "paid").open("a") as record:
        record.write(f"{amount}\n")
    time.sleep(float(os.environ.get("REFUND_GRAPH_SANDBOX_DELAY", 0)))
    return f"[已退款] {order_id} ¥{amount:g} 已原路退还。"


def lookup_order(order_id: str) -> str:
    """按订单号返回该订单的金额、商品和收货情况"""
    return ORDERS.get(order_id.strip().upper(), f"没有订单 {order_id}")


def execute_small_refund(order_id: str, amount: float) -> str:
    """退还不足 200 元的款项，调用后立即生效"""
    return _pay(order_id, amount)


def execute_large_refund(order_id: str, amount: float) -> str:
    """退还 200 元及以上的款项，审核人同意后才生效"""
    return _pay(order_id, amount)


def main(start: Callable[[str, str], Any], resume: Callable[[str, bool], Any]) -> None:
    """Both return whether the thread paused, and what was said. They may be coroutines."""
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=["run", "resume", "bench"])
    parser.add_argument("subject", help="an order, a thread or a number of cases")
    for flag in ("--approve", "--reject", "--json"):
        parser.add_argument(flag, action="store_true")
    given = parser.parse_args()
    wait: Callable[[Any], Any] = asyncio.Runner().run if inspect.iscoroutinefunction(start) else lambda value: value

    def case(number: int) -> None:
        thread = uuid.uuid4().hex
        paused, text = wait(start(thread, "ORD-8842" if number % 2 else "ORD-001"))
        if paused:
            _, text = wait(resume(thread, True))
        if paused != bool(number % 2) or "已退款" not in text:
            raise SystemExit(f"case {number} went wrong: {text}")

    if given.command == "bench":
        for number in range(-2, int(given.subject)):  # the first two warm up
            if number == 0:
                started = time.perf_counter()
            case(number)
        print(time.perf_counter() - started)
        return
    thread = uuid.uuid4().hex if given.command == "run" else given.subject
    _, text = wait(start(thread, given.subject) if given.command == "run" else resume(thread, given.approve))
    print(json.dumps({"thread": thread, "reply": text}))
