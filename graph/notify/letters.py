"""What customers are mailed. Each letter is written when it is sent, from the ledger as it then stands."""

import json
from typing import NamedTuple

from graph.admin.links import LINK_SECONDS, Links
from graph.books import Books
from graph.domain import replies
from graph.domain.order import is_address
from graph.domain.policy import DAY
from graph.domain.text import Lang, Text, one_line
from graph.ledger import aliases, cases, orders, refunds
from graph.ledger import replies as staff_replies
from graph.ledger.outbox import Message
from graph.notify.announcements import LINK, REPLY
from graph.notify.smtp import Letter
from graph.orders import lookup

LINK_WANTED_SECONDS = 3600
"""After that, whoever asked has given up or asked again."""
_GO_ON = Text(
    "To see where things stand, or to write to us, open this link. It works for {days} days; do not share it."
)


class _Content(NamedTuple):
    to: str
    lang: Lang
    subject: Text
    body: Text


class Letters:
    def __init__(self, books: Books, url: str | None, shop_name: str | None) -> None:
        self._books, self._url, self._shop_name, self._links = books, url, shop_name, Links(books)

    def write(self, message: Message) -> Letter | None:
        """None if there is nothing to say any more, or nobody to say it to."""
        read = self._link if message.topic == LINK else self._reply if message.topic == REPLY else self._news
        if not (content := read(message)) or not is_address(content.to):
            return None
        to, lang, subject, body = content
        parts = [body.say(lang)]
        if self._url:
            with self._books.database.read() as connection:
                customer = aliases.stored_id(connection, to)
            link = f"{self._url}{self._links.new_path(customer, None)}?lang={lang}"
            parts.append(f"{_GO_ON.fill(days=LINK_SECONDS // DAY).say(lang)}\n{link}")
            parts.append(Text("For a new link, go to {url}", url=self._url + "/help").say(lang))
        title = f"{self._shop_name}: {subject.say(lang)}" if self._shop_name else subject.say(lang)
        return Letter(to, one_line(title), "\n\n".join(filter(None, [*parts, self._shop_name])) + "\n")

    def _link(self, message: Message) -> _Content | None:
        """The order is looked up only here, so that the page takes the same time whether or not there is one."""
        order_id, address, lang, asked_at = json.loads(message.body or "")
        if self._books.now() > asked_at + LINK_WANTED_SECONDS:
            return None
        with self._books.database.read() as connection:
            customer = aliases.stored_id(connection, address)
        if not (found := lookup.find_orders(self._books, lambda shops: [order_id], customer)):
            return None
        body = Text(
            "You asked for help with order {order_id}. If that was not you, ignore this message.",
            order_id=found[0].order_id,
        )
        return _Content(address, lang, Text("Your link for order {order_id}", order_id=found[0].order_id), body)

    def _reply(self, message: Message) -> _Content | None:
        with self._books.database.read() as connection:
            case = cases.get(connection, message.refund_id)
            reply = staff_replies.get(connection, message.refund_id, int(message.body or 0))
        if not (case and case.customer and reply):
            return None
        return _Content(case.customer, case.lang, Text("Our staff have answered you"), replies.from_staff(reply.text))

    def _news(self, message: Message) -> _Content | None:
        with self._books.database.read() as connection:
            refund = refunds.get(connection, message.refund_id)
            case = refund and cases.get(connection, refund.thread)
            order = refund and orders.get(connection, refund.order_key)
        if not (case and refund and refund.status == message.topic):  # later news has its own
            return None
        if not (refund.customer and order and order.customer == refund.customer):  # the address may have been a typo
            return None
        subject = Text("Your refund for order {order_id}", order_id=refund.order_id)
        return _Content(refund.customer, case.lang, subject, replies.mailed(refund))
