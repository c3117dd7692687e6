"""A stand-in for Shopify that runs each query against Shopify's published schema, from `make shopify-schema`."""

import gzip
import json
import os
import re
from bisect import bisect_left, bisect_right
from decimal import ROUND_UP, Decimal
from functools import cache
from urllib.parse import parse_qs

import pytest
from graphql import GraphQLError, build_client_schema, execute_sync, get_directive_values, parse, validate

from graph.gateways.shopify.api import VERSION
from tests.loopback import Reply
from tests.platforms.sales import Platform, Refund, iso, seconds
from tests.store import ROOT

SCHEMA = ROOT / ".venv" / "shopify" / f"admin_{VERSION}.json.gz"
CLIENT_ID, SECRET = "stand-in", "shpss_0123456789abcdef"
CENT = Decimal("0.01")


@cache
def schema():
    if not SCHEMA.exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Run `make shopify-schema` first")
    published = json.loads(gzip.decompress(SCHEMA.read_bytes()))
    return build_client_schema(published.get("data", published), assume_valid=True)


@cache
def _checked(query):
    document = parse(query)
    assert not (errors := validate(schema(), document)), errors
    return document


def _money(amount):
    """The shop's own currency is another, so that using it shows."""
    return {"presentmentMoney": {"amount": f"{amount:.2f}"}, "shopMoney": {"amount": f"{amount * 7:.2f}"}}


def _gid(kind, number):
    return f"gid://shopify/{kind}/{number}"


def _number(gid):
    return int(gid.rpartition("/")[2])


def _paged(rows):
    def page(info, first, after=None, **_):
        end = int(after or 0) + first
        return {"nodes": rows[end - first : end], "pageInfo": {"hasNextPage": end < len(rows), "endCursor": str(end)}}

    return page


def _failure(code, **cost):
    bucket = {"maximumAvailable": 2000, "currentlyAvailable": 1990, "restoreRate": 1000}
    extensions = {"cost": {"throttleStatus": bucket, **cost}}
    return Reply(200, {"errors": [{"message": code, "extensions": {"code": code}}], "extensions": extensions})


class Shopify(Platform):
    name = "shopify"

    def __init__(self):
        schema()
        super().__init__()
        self.tokens, self.token_seconds, self.keys = set(), 86_399, {}
        self.scopes, self.largest_page = {"write_orders", "read_all_orders", "read_locations"}, 250
        self.tokens_issued = 0

    def settings(self, url=None):
        client = {"SHOPIFY_CLIENT_ID": CLIENT_ID, "SHOPIFY_CLIENT_SECRET": SECRET}
        return {"SHOPIFY_SHOP": "example.myshopify.com", "REFUND_GRAPH_SHOPIFY_API_BASE": url or self.url, **client}

    @staticmethod
    def is_send(request):
        return b"refundCreate" in request.body

    def answer(self, request):
        if request.path == "/admin/oauth/access_token":
            return self._token(parse_qs(request.body.decode()))
        assert request.path == f"/admin/api/{VERSION}/graphql.json"
        sent = json.loads(request.body)
        self.requests.append(sent["query"].split()[1].partition("(")[0])
        self.before_answering()
        if self.rejecting or request.headers["X-Shopify-Access-Token"] not in self.tokens:
            return Reply(401, {"errors": "[API] Invalid API key or access token"})
        if self.throttled:
            self.throttled -= 1
            return _failure("THROTTLED", requestedQueryCost=2000)
        if sent["variables"].get("first", 0) > self.largest_page:
            return _failure("MAX_COST_EXCEEDED")
        root = {
            "order": lambda info, id: self._order(sale) if (sale := self.sales.get(_number(id))) else None,
            "orders": self._orders,
            "location": self._location,
            "refundCreate": self._create,
            "currentAppInstallation": {"accessScopes": [{"handle": scope} for scope in self.scopes]},
        }
        with self.turn:
            result = execute_sync(schema(), _checked(sent["query"]), root, variable_values=sent["variables"])
        return Reply(200, result.formatted)

    def _token(self, form):
        if self.rejecting or form != {
            "grant_type": ["client_credentials"],
            "client_id": [CLIENT_ID],
            "client_secret": [SECRET],
        }:
            return Reply(400, {"error": "invalid_request"})
        self.tokens_issued += 1
        self.tokens.add(token := f"shpat_{self.tokens_issued}")
        return Reply(200, {"access_token": token, "scope": ",".join(self.scopes), "expires_in": self.token_seconds})

    def _location(self, info):
        if "read_locations" not in self.scopes:
            raise GraphQLError("Access denied for location field.", extensions={"code": "ACCESS_DENIED"})
        return {"id": _gid("Location", 1)}

    def _orders(self, info, first, query=None, after=None, **_):
        if match := re.fullmatch(r'(name|email):(".*")', query or ""):  # neither is exact
            words = json.loads(match[2]).lower().lstrip("#")
            found = [s for s in self.sales.values() if words in (s.number if match[1] == "name" else s.email).lower()]
            return _paged([self._order(sale) for sale in found[::-1]])(info, first, after)
        since = seconds(re.fullmatch("updated_at:>='(.*)'", query)[1]) if query else 0
        start = (
            bisect_right(self.by_change, tuple(json.loads(after))) if after else bisect_left(self.by_change, (since,))
        )
        rows = self.by_change[start : start + first]
        more = {"hasNextPage": start + first < len(self.by_change), "endCursor": json.dumps(rows[-1]) if rows else None}
        return {"nodes": [self._order(self.sales[sale_id]) for _, sale_id in rows], "pageInfo": more}

    def _order(self, sale):
        moves = [move for refund in sale.refunds for move in self._moves(refund)]
        shipping = {"discountedPriceSet": _money(sale.shipping), "taxLines": [{"priceSet": _money(sale.shipping_tax)}]}
        arrived = {"status": "SUCCESS", "displayStatus": "DELIVERED", "deliveredAt": iso(sale.at) + "Z"}
        return {
            "id": _gid("Order", sale.id),
            "name": f"#{sale.number}" if sale.number.isdecimal() else sale.number,
            "email": sale.email,
            "test": False,
            "processedAt": iso(sale.at) + "Z",
            "updatedAt": iso(sale.changed_at) + "Z",
            "presentmentCurrencyCode": sale.currency,
            "taxesIncluded": False,
            "displayFinancialStatus": "PARTIALLY_REFUNDED" if sale.refunds else "PAID",
            "displayFulfillmentStatus": "FULFILLED",
            "totalReceivedSet": _money(sale.total),
            "totalRefundedSet": _money(sum(move["amount"] for move in moves if move["status"] == "SUCCESS")),
            "totalTipReceivedSet": _money(0),
            "disputes": [],
            "risk": {"recommendation": "ACCEPT", "assessments": []},
            "fulfillments": [arrived | {"requiresShipping": True, "location": self._location}],
            "transactions": [*self._payments(sale), *moves],
            "shippingLines": _paged([shipping] if sale.shipping else []),
            "lineItems": _paged([self._line(sale, line) for line in sale.lines]),
            "refunds": [self._refund(refund) for refund in sale.refunds],
            "suggestedRefund": lambda info, **asked: self._suggest(sale, **asked),
        } | sale.more

    def _line(self, sale, line):
        return {
            "id": _gid("LineItem", line.id),
            "name": line.sku.title(),
            "sku": line.sku,
            "quantity": line.quantity,
            "refundableQuantity": sale.left(line),
            "isGiftCard": line.is_gift_card,
            "restockable": True,
            "originalTotalSet": _money(line.listed),
            "discountAllocations": [{"allocatedAmountSet": _money(line.discount)}] if line.discount else [],
            "taxLines": [{"priceSet": _money(line.tax)}] if line.tax else [],
        }

    def _payments(self, sale):
        amounts = {
            "gift_card": sale.gift_card,
            "Bank Deposit" if sale.by_transfer else "card": sale.total - sale.gift_card,
        }
        return [
            {
                "id": _gid("OrderTransaction", f"{sale.id}{place}"),
                "kind": "SALE",
                "status": "SUCCESS",
                "gateway": gateway,
            }
            | {"manualPaymentGateway": gateway == "Bank Deposit", "amountSet": _money(amount), "amount": amount}
            for place, (gateway, amount) in enumerate(amounts.items())
            if amount
        ]

    def _moves(self, refund):
        sent = refund.request.get("transactions") or [{"amount": refund.amount, "gateway": "card"}]
        return [
            {"id": _gid("OrderTransaction", refund.id), "kind": "REFUND", "status": status, "gateway": each["gateway"]}
            | {
                "manualPaymentGateway": False,
                "amountSet": _money(Decimal(each["amount"])),
                "amount": Decimal(each["amount"]),
            }
            for each, status in zip(sent, refund.statuses, strict=False)
        ]

    def _refund(self, refund):
        made = {"id": _gid("Refund", refund.id), "note": refund.note, "createdAt": iso(refund.at) + "Z"}
        return made | {"transactions": _paged(self._moves(refund))}

    def _room(self, sale, payment):
        moves = (move for refund in sale.refunds for move in self._moves(refund) if move["status"] != "FAILURE")
        return payment["amount"] - sum(move["amount"] for move in moves if move["gateway"] == payment["gateway"])

    def _worth(self, sale, units, ships):
        """The odd cents go to the first units, which is not where a plain division puts them."""

        def first(line, count):
            return ((line.listed - line.discount + line.tax) * count / line.quantity).quantize(CENT, ROUND_UP)

        gone = {line.id: line.quantity - sale.left(line) for line in sale.lines}
        goods = sum(first(x, gone[x.id] + units.get(x.id, 0)) - first(x, gone[x.id]) for x in sale.lines)
        ships = ships and not any(refund.request.get("shipping") for refund in sale.refunds)
        return goods + (sale.shipping + sale.shipping_tax if ships else 0)

    def _suggest(self, sale, refundLineItems=(), refundShipping=False, suggestFullRefund=False, **_):
        units = {_number(line["lineItemId"]): line["quantity"] for line in refundLineItems}
        units = {line.id: sale.left(line) for line in sale.lines} if suggestFullRefund else units
        amount = left = self._worth(sale, units, refundShipping or suggestFullRefund)
        suggested = []
        for payment in self._payments(sale):
            room = self._room(sale, payment)
            if part := min(left, room):
                source = {"gateway": payment["gateway"], "parentTransaction": payment}
                suggested.append(source | {"amountSet": _money(part), "maximumRefundableSet": _money(room)})
                left -= part
        return {"amountSet": _money(amount), "suggestedTransactions": suggested}

    def _create(self, info, input):
        directive = get_directive_values(
            schema().get_directive("idempotent"), info.field_nodes[0], info.variable_values
        )
        if not directive:
            raise GraphQLError("The @idempotent directive is required for this mutation.")
        if earlier := self.keys.get(directive["key"]):
            return self._created(earlier) if earlier.request == input else _refused("The idempotency key was reused.")
        sale = self.sales[_number(input["orderId"])]
        payments = {payment["id"]: payment for payment in self._payments(sale)}
        units = {_number(line["lineItemId"]): line["quantity"] for line in input["refundLineItems"]}
        if input["currency"] != sale.currency or any(units.get(x.id, 0) > sale.left(x) for x in sale.lines):
            return _refused("Cannot refund more items than were purchased")
        if any(
            Decimal(each["amount"]) > self._room(sale, payments[each["parentId"]]) for each in input["transactions"]
        ):
            return _refused("Refund amount is greater than net payment received")
        if self.processor == "refuses":
            return _refused("The charge is too old to be refunded.")
        amount = sum(Decimal(each["amount"]) for each in input["transactions"])
        statuses = {"pays": ["SUCCESS"] * 2, "declines": ["FAILURE"] * 2}.get(str(self.processor), self.processor)
        refund = self.keys[directive["key"]] = Refund(amount, input["note"], units, input, list(statuses))
        refund.worth = self._worth(sale, units, bool(input.get("shipping")))
        sale.refunds.append(refund)
        if set(statuses) == {"SUCCESS"} and not sale.by_transfer:
            self.payments.append((sale.id, amount))
        back = {
            _number(x["lineItemId"])
            for x in input["refundLineItems"]
            if x["restockType"] == "RETURN" and x["locationId"]
        }
        self.restocked.update({line.sku: units[line.id] for line in sale.lines if line.id in back})
        self.touch(sale)
        return self._created(refund)

    def _created(self, refund):
        return {"refund": self._refund(refund), "userErrors": []}

    def booked(self, refund):
        """What the refund's lines and shipping come to."""
        return refund.worth


def _refused(message):
    return {"refund": None, "userErrors": [{"field": None, "message": message}]}
