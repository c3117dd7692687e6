"""The columns of a file of requests. One that is left unread must not turn a part of an order into the whole."""

import re
from collections.abc import Iterable, Sequence

from graph.domain.errors import Invalid
from graph.domain.text import one_line
from graph.orders.files.columns import resembles, words_of
from graph.orders.files.formats import Format, Header, fold, names

REQUESTS = Format(
    "requests",
    names(
        order_id="order_id|order|订单号|订单编号",
        shop="shop|store|店铺",
        message="message|留言|消息",
        amount="amount|refund_amount|金额|退款金额",
        currency="currency|币种",
        sku="sku|商家编码|商品编码|货号",
        item="item|商品|商品名称",
        quantity="quantity|qty|数量|商品数量|退款数量|退货数量",
    ),
    (),
    {},
)
PARTS = ("amount", "sku", "item")
"""The fields that ask for less than the whole order."""

_PART_WORD = re.compile(
    "amt|sum|(?:sub)?total|price|value|cost|fees?|money|pay|credit|refund(?:s|ed)?|part(?:ial)?|percent(?:age)?|pct"
    "|share|(?:line)?items?|lines?|skus?|goods|variant|article|asin|qty|units|count|pcs|shipping|postage"
)
_MISSPELT = ("amount", "quantity", "product", "refundamount", "compensation")
_PART_SIGNS = re.compile("[%％$¥￥€£额价款费赔件]|数量|个数|商品|产品|宝贝|货品|物品|规格|比例|部分|补偿")
_LABEL = re.compile("(?:reason|date|time|notes?|status|method|address|name|原因|时间|日期|状态|方式|地址|人|邮件)$")
_HARMLESS = re.compile(
    "^(?:(?:customer|buyer|first|last)?name|姓名|顾客|客户|买家)$|(?:reason|date|time|status|email|address|原因|时间|日期|状态|地址|人|邮件|邮箱)$"
)
_GOODS = re.compile("item|product|variant|goods|article|商品|产品|宝贝")
_ID = re.compile(
    "(?:^|\\s)(?:id|no|number|ticket|row|phone|zip|postcode|customer|priority)$|[序编单]号|电话|手机|邮编|工单"
)
_AMOUNT = re.compile(r"[$¥￥€£]?\s?\d{1,5}(?:[.,]\d{1,3}){0,2}\s?[%元€]?")


class RequestHeader:
    def match(self, cells: Sequence[str]) -> Header | None:
        places = {
            field: [at for at, cell in enumerate(cells) if fold(cell) in map(fold, words)]
            for field, words in REQUESTS.headers.items()
        }
        columns = {field: found for field, found in places.items() if found}
        is_header = "order_id" in columns and not columns.keys().isdisjoint(("message", *PARTS))
        return Header(REQUESTS, cells, columns) if is_header else None

    def missing_column(self) -> Invalid:
        return Invalid(
            "unknown_format",
            "A batch needs a header row with an order_id column, and a message, amount, sku or item column. Messages "
            "may be empty.",
        )


def check_unread(name: str, place: int, cells: Iterable[str], *, beside_a_bare_order: bool) -> None:
    """Refuses a column whose name or contents could mean an amount or a part of an order.

    If it is filled in a row that would otherwise ask for the whole order, it must be known to mean something else.
    """
    filled = [cell for cell in cells if cell]
    is_label = _LABEL.search(fold(name)) and not _GOODS.search(fold(name))
    by_name = _PART_SIGNS.search(name) or any(map(_PART_WORD.fullmatch, words_of(name))) or resembles(name, _MISSPELT)
    is_id = name.strip() == "#" or _ID.search(" ".join(words_of(name)) or name)
    by_contents = filled and (not name.strip() or (all(map(_AMOUNT.fullmatch, filled)) and not is_id))
    is_harmless = is_id or _HARMLESS.search(fold(name))
    if (by_name and not is_label) or by_contents or (beside_a_bare_order and not is_harmless):
        raise Invalid(
            "unread_column",
            "Column '{name}' could mean an amount or a part of an order, and would not be read. Name it amount, sku, "
            "item or quantity, or remove it.",
            name=one_line(name, 60) or place + 1,
        )
