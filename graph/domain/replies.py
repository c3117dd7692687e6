"""All that a customer is ever told. It holds no model's word, internal reason, limit or reviewer's note."""

from collections.abc import Sequence
from functools import reduce

from graph.domain.case import Turn
from graph.domain.money import Money
from graph.domain.order import STATUS_NAMES, Order, names_among
from graph.domain.reasons import REASON_CHOICES, REASON_LABELS
from graph.domain.refund import MAYBE_PAID, Refund
from graph.domain.refund import Status as S
from graph.domain.refund_lines import describe_refused
from graph.domain.shares import goods_of
from graph.domain.text import Text, joined, one_line
from graph.domain.wording import day

ASK_FOR_A_PERSON = Text("I would like to talk to a person.")
ASK_FOR_AN_EXCHANGE = Text("I would like an exchange or store credit for order {order_id}.")
"""What a button says for the customer."""

SORRY = Text("I'm sorry about the trouble with your order.")
WELCOME = Text("You're welcome. If there is anything else, just tell me.")
MENU = Text(
    "I can start a refund, tell you where one stands, or answer from the shop's terms. Tell me what "
    "happened, or write “person” to reach our staff."
)
CHOICES = Text("I am not sure that I understood. For a refund, answer this question. For our staff, write “person”.")
PASSED_ON_WITH_CHOICES = Text(
    "I am not sure that I understood, so I have passed your message to the shop's staff, who will answer here. If you "
    "would like a refund, you can also answer this question."
)
NO_MATCH = Text("I could not match your request to what is left to refund on that order.")
NO_SUCH_ORDER = Text("I could not find that order. Please check its number.")
NO_REQUEST_YET = Text("I have no refund request on record for it. If you would like one, write “refund”.")
NO_TERMS = Text("I don't have the shop's answer to that. Write “person” and I will pass your question to our staff.")
NOTHING_TO_WITHDRAW = Text(
    "No refund request is waiting, so there is nothing to withdraw. To cancel an order, write “person”."
)
NOTHING_TO_WITHDRAW_THERE = Text("No request is waiting on that order.")
KEPT = Text("All right, your request stays as it is.")
HANDED_OVER = Text(
    "This needs a person, so I have passed our conversation to the shop's staff. They will answer here, and "
    "will read anything that you add."
)
WITH_STAFF = Text("Our staff have this conversation, and will answer here.")
COMPLAINT_PASSED_ON = Text("I have also passed your complaint to the shop's staff, who will answer here.")
NOTED = Text("Thank you. The person who reviews your request will read this first.")
NOTED_FOR_THE_PARCEL = Text(
    "Thank you. Our staff will read this when your parcel arrives. For an answer before then, write “person”."
)
SET_ASIDE = Text(
    "I'm sorry, I could not deal with this message. I have passed it to the shop's staff, who will follow it up."
)
SAVED = Text("Your message is saved, and will be answered as soon as possible.")

_NEWS = {
    S.AWAITING_CUSTOMER: Text(
        "Please confirm a refund of {what}.{reason} Answer “yes” to go ahead, or tell me what to change. Nothing is "
        "paid yet."
    ),
    S.AWAITING_APPROVAL: Text(
        "Your request for {what} is waiting for a person to review it. Nothing is paid yet; if they "
        "approve it, the refund follows with nothing more for you to do."
    ),
    S.AWAITING_RETURN: Text(
        "Your refund of {what} is set aside, and is paid once the goods are back. Please send them to arrive by "
        "{date}, to:\n{address}\nThen give me the parcel's tracking number."
    ),
    S.APPROVED: Text("Your refund of {what} is approved but has not been sent yet."),
    S.SENDING: Text("Your refund of {what} is being sent."),
    S.AWAITING_PAYOUT: Text(
        "Your refund of {what} is approved. Our staff will pay it by hand; it has not been paid yet."
    ),
    S.PENDING: Text("The payment service has accepted your refund of {what}, and has not finished paying it."),
    S.UNKNOWN: Text("We could not confirm whether your refund of {what} went through, and are checking."),
    S.SUCCEEDED: Text("We have refunded {what}. It may take a few days to show in your account."),
    S.FAILED: Text("Your refund of {what} did not go through, and our staff have been told."),
    S.REJECTED: Text(
        "I'm sorry: your request for {what} was not approved, so no refund was made. Write “person” to "
        "take it up with our staff."
    ),
    S.WITHDRAWN: Text("Your request for {what} is withdrawn. You can ask again at any time."),
    S.EXPIRED: Text("Your request for {what} has expired, unpaid. You can ask again."),
}
_OFFER_ON_RETURN = Text(
    "Please confirm a refund of {what}, to be paid once you have sent the goods back.{reason} Answer “yes” for the "
    "address, or tell me what to change. Nothing is paid yet."
)
_REVIEW_BEFORE_RETURN = Text(
    "Your request for {what} is waiting for a person to review it. Nothing is paid yet. The goods need to come back "
    "first, so send them only to an address that you are given here."
)
_PARCEL_AWAITED = Text("We are waiting for your parcel {tracking}. Your refund of {what} is paid once it has arrived.")
_PHOTO_WANTED = Text("Please add a photo of the goods, which the reviewer needs.")
_UNCONFIRMED_ELSEWHERE = Text(
    "A refund of {what} was offered in another conversation, and is waiting to be confirmed there."
)
_GUESSED = Text(
    "Your message about order {id} is waiting for a person, who will work out what to refund. Nothing is paid yet."
)
_REFUNDED_SEPARATELY = Text(
    "Your request for {what} is closed without a payment of its own. The shop has separately refunded {elsewhere} on "
    "this order."
)
_FAILED_AND_CLOSED = Text("Your refund of {what} did not go through. If you are still owed it, please ask again.")
_MAILED_RETURN = Text(
    "Your refund of {what} is set aside, and is paid once the goods are back. Please send them to arrive by "
    "{date}, to:\n{address}\nKeep the parcel's tracking number."
)
_MAILED_REJECTION = Text("We are sorry: your request for {what} was not approved, so no refund was made.")
_SHALL_I_WITHDRAW = Text("Shall I withdraw your request for {what}? Answer “yes” to withdraw it, or “no” to keep it.")


_GRANTED = {S.AWAITING_RETURN, S.APPROVED, *MAYBE_PAID}


def news(refund: Refund, *, can_confirm: bool = True) -> Text:
    """Where a refund stands, and what happens next."""
    if refund.status == S.AWAITING_CUSTOMER and not can_confirm:
        return _about(refund, _UNCONFIRMED_ELSEWHERE)
    return _in_full(refund, _sentence_for(refund))


def describe_offer(offers: Sequence[Refund]) -> Text:
    """Ask for one confirmation of all the refunds of a request, with each one's items, amount and reason."""
    if len(offers) == 1:
        return news(offers[0])
    lines = [
        Text(
            "- {goods}, {amount}: {label:lower}{condition}",
            goods=offer.goods,
            amount=offer.amount,
            label=REASON_LABELS[offer.reason_code or "other"],
            condition=Text(" (paid once you have sent it back)") if offer.return_address else "",
        )
        for offer in offers
    ]
    total = offers[0]._replace(amount_minor=sum(offer.amount_minor for offer in offers), goods="")
    closing = Text("Answer “yes” to go ahead with all of it, or tell me what to change. Nothing is paid yet.")
    return _join_lines([_about(total, Text("Please confirm a refund of {what}:")), *lines, closing])


def describe_replaced(offers: Sequence[Refund]) -> Text:
    goods = ", ".join(offer.goods for offer in offers if offer.goods)
    total = offers[0]._replace(amount_minor=sum(offer.amount_minor for offer in offers), goods=goods)
    return _about(total, Text("This replaces the unconfirmed refund of {what}. You can ask for that again afterwards."))


def mailed(refund: Refund) -> Text:
    """As `news`, where nobody reads an answer."""
    if refund.status == S.AWAITING_RETURN and not refund.tracking:
        return _in_full(refund, _MAILED_RETURN.fill(date=day(refund.return_by), address=refund.return_address))
    is_plain_no = refund.status == S.REJECTED and not refund.was_overtaken
    return _in_full(refund, _MAILED_REJECTION) if is_plain_no else news(refund)


def _in_full(refund: Refund, sentence: Text) -> Text:
    said = [_about(refund, sentence)]
    was_a_ceiling = refund.guessed or any(reason.code == "share_range" for reason in refund.reasons)
    if refund.amount_minor < refund.requested_minor and not was_a_ceiling and refund.status in _GRANTED:
        asked = Money(refund.requested_minor, refund.currency)
        said.insert(0, Text("Only part of the {asked} that you asked for was approved.", asked=asked))
    if refund.refused_lines and refund.status in _GRANTED:
        said.insert(-1, describe_refused(refund))
    if refund.message and refund.status in (*_GRANTED, S.REJECTED):
        said.append(from_staff(refund.message))
    return joined([*said, _PHOTO_WANTED] if refund.wants_a_photo else said)


def _sentence_for(refund: Refund) -> Text:
    match refund.status:
        case S.AWAITING_CUSTOMER:
            label = REASON_LABELS.get(refund.reason_code or "")
            reason = Text(" Reason: {label:lower}.", label=label) if label else ""
            return (_OFFER_ON_RETURN if refund.return_address else _NEWS[refund.status]).fill(reason=reason)
        case S.AWAITING_APPROVAL if refund.guessed:
            return _GUESSED
        case S.AWAITING_APPROVAL if refund.return_address or any(r.code == "no_return_address" for r in refund.reasons):
            return _REVIEW_BEFORE_RETURN
        case S.REJECTED if refund.was_overtaken:
            return _REFUNDED_SEPARATELY.fill(elsewhere=Money(refund.elsewhere_minor, refund.currency))
        case S.FAILED if not refund.needs_person:
            return _FAILED_AND_CLOSED
        case S.AWAITING_RETURN if refund.tracking:
            return _PARCEL_AWAITED.fill(tracking=refund.tracking)
        case S.AWAITING_RETURN:
            return _NEWS[refund.status].fill(date=day(refund.return_by), address=refund.return_address)
    return _NEWS[refund.status]


def picked(turn: Turn) -> Text | None:
    """What a request by form or flag was for, which may have come with no words."""
    if turn.request is None:
        return None
    order_id, codes = turn.request.order_id, turn.request._replace(reason_code=turn.reason_code).reason_codes
    if labels := [REASON_LABELS[code] for code in codes if code]:
        reason = reduce(lambda first, then: Text("{first} · {then}", first=first, then=then), labels)
        return Text("Refund for order {order_id}: {reason}", order_id=order_id, reason=reason)
    return Text("Refund for order {order_id}", order_id=order_id)


def from_staff(words: str) -> Text:
    return Text("Our staff wrote: “{words}”", words=words)


def shall_i_withdraw(refund: Refund) -> Text:
    return _about(refund, _SHALL_I_WITHDRAW)


def which_request(requests: Sequence[Sequence[Refund]]) -> Text:
    options = [f"{group[0].order_id} " + ", ".join(f"{r.goods} ({r.amount})" for r in group) for group in requests]
    return _numbered(Text("Which request would you like to withdraw?"), options)


def which_order(orders: Sequence[Order]) -> Text:
    if not orders:
        return Text("Which order is this about? Please give me its number.")
    ask = Text("Which order is this about? Its number in this list will do.")
    named = zip(orders, names_among(orders), strict=True)
    return _numbered(ask, [f"{name} {goods_of(o)} ({o.money(o.total_minor)})" for o, name in named])


def ask_items(order_id: str, item_labels: Sequence[str | Text], goods: str, refundable: Money) -> Text:
    """The last option is the whole balance. `goods` names it if it is the only option."""
    whole = f"{goods} ({refundable})" if goods else Text("Everything: {amount}", amount=refundable)
    question = Text(
        "What should be refunded on order {order_id}? Answer with one number or several, or name an amount.",
        order_id=order_id,
    )
    return _numbered(question, [*item_labels, whole])


def format_choice(name: str, quantity: int, unit_price: Money | None) -> str | Text:
    if quantity > 1 and unit_price:
        return Text(
            "{name} × {quantity} ({amount} each)", name=one_line(name, 200), quantity=quantity, amount=unit_price
        )
    return name + (f" × {quantity}" if quantity > 1 else "") + (f" ({unit_price})" if unit_price else "")


def ask_quantity(name: str, maximum: int) -> Text:
    return Text("How many of {name}? Up to {left}.", name=one_line(name, 100), left=maximum)


def ask_reason(order_id: str, goods: str) -> Text:
    subject = goods or Text("order {order_id}", order_id=order_id)
    question = Text("What is the reason for refunding {subject}? Answer with its number.", subject=subject)
    return _numbered(question, list(REASON_CHOICES.values()))


def order_status(order: Order) -> Text:
    status, goods = STATUS_NAMES[order.status], goods_of(order)
    if goods:
        return Text("Order {order_id} ({goods}) is {status}.", order_id=order.order_id, goods=goods, status=status)
    return Text("Order {order_id} is {status}.", order_id=order.order_id, status=status)


def from_the_terms(passage: str) -> Text:
    return Text("The shop's terms say:\n{passage}", passage=passage)


def _about(refund: Refund, sentence: Text) -> Text:
    order: Text = Text("order {order_id}", order_id=refund.order_id)
    if refund.goods and not refund.guessed:
        order = Text("order {order_id} for {goods}", order_id=refund.order_id, goods=refund.goods)
    pretend = Text(" (sandbox: pretend money)") if refund.pretend else ""
    # What the first of two approvers lowered it to is not yet a decision.
    amount = Money(refund.requested_minor, refund.currency) if refund.status == S.AWAITING_APPROVAL else refund.amount
    what = Text("{amount} on {order}{pretend}", amount=amount, order=order, pretend=pretend)
    return sentence.fill(what=what, id=refund.order_id)


def _numbered(question: Text, options: Sequence[str | Text]) -> Text:
    """Each option is a parameter of one flat template, so that a long list nests no deeper than a short one."""
    labels = {f"option{n}": " ".join(o.split()) if isinstance(o, str) else o for n, o in enumerate(options, 1)}
    template = "".join(f"\n{number}. {{option{number}}}" for number in range(1, len(options) + 1))
    return Text("{question}{options}", question=question, options=Text(template, **labels))


def _join_lines(lines: Sequence[Text]) -> Text:
    return reduce(lambda first, then: Text("{first}{newline}{then}", first=first, newline="\n", then=then), lines)
