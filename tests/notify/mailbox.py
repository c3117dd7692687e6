"""A mail server on loopback that keeps what it is sent."""

import email
import email.policy
import re

from aiosmtpd.controller import Controller

from tests.loopback import eventually, free_port


class Mailbox:
    def __init__(self):
        self.letters, self.refusal, self._server = [], None, Controller(self, hostname="127.0.0.1", port=free_port())
        self.settings = {
            "REFUND_GRAPH_SMTP_URL": f"smtp://127.0.0.1:{self._server.port}",
            "REFUND_GRAPH_MAIL_FROM": "refunds@shop.example",
            "REFUND_GRAPH_SHOP_NAME": "Mugs & Co",
        }

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *error):
        self._server.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.refusal or "250 OK"

    async def handle_DATA(self, server, session, envelope):
        letter = email.message_from_bytes(envelope.content, policy=email.policy.default)
        assert envelope.rcpt_tos == [letter["To"]]
        self.letters.append(letter)
        return "250 OK"

    def text(self, number):
        """Of that letter, counted from 1, once it has come."""
        eventually(lambda: len(self.letters) >= number)
        return self.letters[number - 1].get_content()

    def link(self, number):
        return re.search(r"http\S+/chat/\S+", self.text(number))[0]
