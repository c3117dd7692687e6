"""What we ask Shopify. Every amount is in the presentment currency, which the customer paid in."""

from collections.abc import Sequence

_MONEY = "{ presentmentMoney { amount } }"
_MORE = "pageInfo { hasNextPage endCursor }"
_LINES = f"""{{
  nodes {{
    id name sku quantity refundableQuantity isGiftCard restockable
    originalTotalSet {_MONEY}
    discountAllocations {{ allocatedAmountSet {_MONEY} }}
    taxLines {{ priceSet {_MONEY} }}
  }}
  {_MORE}
}}"""
_TRANSACTION = f"{{ id kind status gateway manualPaymentGateway amountSet {_MONEY} }}"
_ORDER = f"""{{
  id name email note test processedAt updatedAt cancelledAt presentmentCurrencyCode taxesIncluded
  displayFinancialStatus displayFulfillmentStatus
  totalReceivedSet {_MONEY}
  totalRefundedSet {_MONEY}
  totalTipReceivedSet {_MONEY}
  billingAddress {{ name }}
  disputes {{ status }}
  risk {{ recommendation assessments {{ riskLevel }} }}
  fulfillments {{ status displayStatus deliveredAt requiresShipping }}
  transactions {_TRANSACTION}
  shippingLines(first: 10) {{ nodes {{ discountedPriceSet {_MONEY} taxLines {{ priceSet {_MONEY} }} }} }}
  lineItems(first: 10) {_LINES}
}}"""
_REFUND = f"{{ id note createdAt transactions(first: 10) {{ nodes {_TRANSACTION} }} }}"
_REFUNDS = f"{{ name presentmentCurrencyCode refunds {_REFUND} }}"
_SUGGESTION = f"""{{
  amountSet {_MONEY}
  suggestedTransactions {{
    gateway
    parentTransaction {{ id manualPaymentGateway }}
    amountSet {_MONEY}
    maximumRefundableSet {_MONEY}
  }}
}}"""


def _search(fields: str) -> str:
    return f"""query Search($query: String, $first: Int!, $after: String, $sortKey: OrderSortKeys, $reverse: Boolean) {{
  orders(query: $query, first: $first, after: $after, sortKey: $sortKey, reverse: $reverse) {{ nodes {fields} {_MORE} }}
}}"""


ORDER = f"query Order($id: ID!) {{ order(id: $id) {_ORDER} }}"
ORDERS, NAMES, ORDERS_REFUNDS = _search(_ORDER), _search("{ id name }"), _search(_REFUNDS)
MORE_LINES = (
    f"query Lines($id: ID!, $after: String) {{ order(id: $id) {{ lineItems(first: 50, after: $after) {_LINES} }} }}"
)
REFUNDS = f"query Refunds($id: ID!) {{ order(id: $id) {_REFUNDS} }}"
SUGGESTIONS = f"""query Suggestions($id: ID!, $lines: [RefundLineItemInput!]) {{
  order(id: $id) {{
    goods: suggestedRefund(refundLineItems: $lines) {_SUGGESTION}
    shipped: suggestedRefund(refundLineItems: $lines, refundShipping: true) {_SUGGESTION}
    everything: suggestedRefund(suggestFullRefund: true) {_SUGGESTION}
  }}
}}"""
LOCATIONS = "query Locations($id: ID!) { order(id: $id) { fulfillments { location { id } } } location { id } }"
SCOPES = "query Scopes { currentAppInstallation { accessScopes { handle } } }"


def prices(wanted: Sequence[object]) -> str:
    """What each of the variables `$n0`, `$n1`, … would be refunded."""
    names = [f"n{place}" for place in range(len(wanted))]
    declared = "".join(f", ${name}: [RefundLineItemInput!]" for name in names)
    fields = " ".join(f"{name}: suggestedRefund(refundLineItems: ${name}) {{ amountSet {_MONEY} }}" for name in names)
    return f"query Prices($id: ID!{declared}) {{ order(id: $id) {{ {fields} }} }}"


def refund(refund_id: str) -> str:
    return f"""mutation Refund($input: RefundInput!) {{
  refundCreate(input: $input) @idempotent(key: "{refund_id}") {{ refund {_REFUND} userErrors {{ field message }} }}
}}"""
