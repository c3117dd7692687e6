"""Sends e-mail through the shop's mail server."""

import smtplib
import ssl
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, parseaddr
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from graph.domain.errors import Invalid, Unavailable
from graph.domain.order import is_address
from graph.settings import Settings, is_loopback

TIMEOUT_SECONDS = 20


class Letter(NamedTuple):
    to: str
    subject: str
    text: str


Send = Callable[[str, Letter], bool]
"""Takes the message's id too. Returns whether the server is done with it: it took it, or never will."""


class MailServer:
    def __init__(self, settings: Settings) -> None:
        self._url = urlsplit(Settings.smtp_url.require(settings))
        name, address = parseaddr(Settings.mail_from.require(settings))
        if not is_address(address):
            raise Invalid("bad_setting", "REFUND_GRAPH_MAIL_FROM must be an e-mail address.")
        self._from = Address(name or settings.shop_name or "", addr_spec=address)

    @contextmanager
    def session(self) -> Iterator[Send]:
        """Raises `Unavailable` if the server cannot be reached, or fails on the way."""
        try:
            with closing(self._connect()) as server:
                self._sign_in(server)
                yield lambda message_id, letter: self._send(server, message_id, letter)
                with suppress(OSError):
                    server.quit()
        except (OSError, UnicodeError) as error:  # its text could quote the password or an address
            raise Unavailable(
                "mail_failed",
                "The mail server failed ({kind}). Check REFUND_GRAPH_SMTP_URL and REFUND_GRAPH_MAIL_FROM.",
                kind=type(error).__name__,
            ) from None

    def _connect(self) -> smtplib.SMTP:
        host, port = self._url.hostname or "", self._url.port
        if self._url.scheme == "smtps" or port == 465:
            return smtplib.SMTP_SSL(host, port or 465, timeout=TIMEOUT_SECONDS, context=ssl.create_default_context())
        return smtplib.SMTP(host, port or 587, timeout=TIMEOUT_SECONDS)

    def _sign_in(self, server: smtplib.SMTP) -> None:
        # The password and the links in the mail must not cross a network in the clear.
        if not isinstance(server, smtplib.SMTP_SSL) and not is_loopback(self._url.hostname):
            server.starttls(context=ssl.create_default_context())
        if self._url.username:
            server.login(unquote(self._url.username), unquote(self._url.password or ""))

    def _send(self, server: smtplib.SMTP, message_id: str, letter: Letter) -> bool:
        mail = EmailMessage()
        mail["From"], mail["To"], mail["Subject"] = self._from, letter.to, letter.subject
        mail["Date"], mail["Message-ID"] = formatdate(), f"<{message_id}@{self._from.domain}>"
        mail["Auto-Submitted"] = "auto-generated"
        mail.set_content(letter.text, cte="7bit" if letter.text.isascii() and _fits(letter.text) else "base64")
        try:
            server.send_message(mail)
        except smtplib.SMTPRecipientsRefused as error:
            # 5.7.x refuses us, as when a relay wants a password, and says nothing against the address.
            return all(code >= 550 and b"5.7." not in words for code, words in error.recipients.values())
        except smtplib.SMTPNotSupportedError:  # an address beyond ASCII, which this server cannot carry
            return True
        except smtplib.SMTPDataError:
            return False
        return True


def _fits(text: str) -> bool:
    return all(len(line) <= 998 for line in text.splitlines())
