"""What Alipay and WeChat Pay have in common: RSA key files, yuan only, and the same kinds of setback."""

from base64 import b64decode
from pathlib import Path
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey, RSAPublicKey
from cryptography.hazmat.primitives.hashes import SHA256

from graph.domain.errors import Invalid, RefundGraphError, Unavailable
from graph.domain.text import Text
from graph.gateways.base import Outcome, Result
from graph.gateways.transport import NoAnswer
from graph.settings import Required, SettingGroup

REASON = "商家退款"
"""The buyer sees it, so it holds nothing that a customer or a model wrote."""
MAX_KEY_BYTES = 65536


class Setback(Exception):
    """A call that brought no answer to act on. `outcome` is what that means for a refund being sent."""

    def __init__(self, result: Result, text: Text, *, needs_person: bool = False) -> None:
        super().__init__(text)
        self.text = text
        self.outcome = Outcome(result, problem=self.text, needs_person=needs_person)

    @property
    def unknown(self) -> Outcome:
        """What it means when asking: a question that was turned away says nothing of the refund."""
        return self.outcome._replace(result=Result.UNKNOWN)

    @property
    def error(self) -> RefundGraphError:
        if self.outcome.needs_person:
            return Invalid("gateway_refused", self.text)
        return Unavailable("gateway_down", self.text)


class Wallet(NamedTuple):
    """A service's name, and its setbacks in words. A `code` is the service's own, and never a secret."""

    name: Text

    def no_answer(self, error: NoAnswer) -> Setback:
        return Setback(
            Result.UNKNOWN if error.may_have_arrived else Result.NOT_TAKEN,
            Text("{name} did not answer ({kind}). Check the network if this lasts.", name=self.name, kind=error.kind),
        )

    def incomplete(self, field: str) -> Setback:
        return Setback(
            Result.UNKNOWN,
            Text(
                "{name} says that it paid, but its answer has no `{field}`. Check the amount in its merchant "
                "console, then record the outcome.",
                name=self.name,
                field=field,
            ),
            needs_person=True,
        )

    def unclear(self, code: str, *, needs_person: bool = False) -> Setback:
        return Setback(
            Result.UNKNOWN,
            Text(
                "{name} gave no clear result ({code}). If this lasts, look in its merchant console.",
                name=self.name,
                code=code,
            ),
            needs_person=needs_person,
        )

    def unverified(self, settings: str) -> Setback:
        return Setback(
            Result.UNKNOWN,
            Text(
                "The signature on {name}'s answer could not be verified. Check {settings}, then run `refund-graph "
                "recover`.",
                name=self.name,
                settings=settings,
            ),
            needs_person=True,
        )

    def rejected(self, code: str, settings: str) -> Setback:
        return Setback(
            Result.NOT_TAKEN,
            Text(
                "{name} rejected our credentials ({code}). Check {settings} and the account's permission to refund, "
                "then run `refund-graph recover`.",
                name=self.name,
                code=code,
                settings=settings,
            ),
            needs_person=True,
        )

    def short_of_money(self) -> Setback:
        return Setback(
            Result.NOT_TAKEN,
            Text(
                "The {name} account's balance is too low. Top it up, then run `refund-graph recover`.", name=self.name
            ),
            needs_person=True,
        )

    def later(self, code: str) -> Setback:
        return Setback(
            Result.NOT_TAKEN,
            Text(
                "{name} asks us to try later ({code}). `refund-graph recover` tries again.", name=self.name, code=code
            ),
        )

    def by_hand(self, why: Text) -> Setback:
        return Setback(
            Result.BY_HAND,
            Text(
                "{name} cannot pay this refund: {why}. Pay it another way, then run `refund-graph payouts done`.",
                name=self.name,
                why=why,
            ),
            needs_person=True,
        )

    def refused(self, code: str) -> Setback:
        return Setback(
            Result.FAILED,
            Text(
                "{name} refused the request ({code}). Check the order's transaction number, total and earlier "
                "refunds in its merchant console before paying any other way.",
                name=self.name,
                code=code,
            ),
            needs_person=True,
        )


NOT_YUAN = Text("the order is not in CNY")
WINDOW_CLOSED = Text("the refund window has closed")
NO_BUYER = Text("the buyer's account is closed or unusable")
LIVE = Text("credentials accepted; live money")


def private_key(settings: SettingGroup, setting: Required) -> RSAPrivateKey:
    try:
        key = serialization.load_der_private_key(_der(settings, setting), None)
    except ValueError, TypeError, UnsupportedAlgorithm:
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise _bad_key(setting.name, Text("an RSA private key without a password"))
    return key


def public_key(settings: SettingGroup, setting: Required) -> RSAPublicKey:
    try:
        key = serialization.load_der_public_key(_der(settings, setting))
    except ValueError, UnsupportedAlgorithm:
        key = None
    if not isinstance(key, RSAPublicKey):
        raise _bad_key(setting.name, Text("an RSA public key (not a certificate)"))
    return key


def is_signed(key: RSAPublicKey, message: bytes, signature: str) -> bool:
    try:
        key.verify(b64decode(signature), message, PKCS1v15(), SHA256())
    except InvalidSignature, ValueError:
        return False
    return True


def _der(settings: SettingGroup, setting: Required) -> bytes:
    """Reads PEM, or the bare base64 that Alipay's console gives. The path is never shown: it may be a pasted key."""
    try:
        with Path(setting.read(settings)).expanduser().open("rb") as file:
            lines = file.read(MAX_KEY_BYTES).decode("utf-8-sig").splitlines()
    except OSError, RuntimeError:
        raise Invalid(
            "bad_key_file",
            "The file that {name} names is missing or cannot be read. Set it to the key file's full path.",
            name=setting.name,
        ) from None
    return b64decode("".join(line for line in lines if "-----" not in line))


def _bad_key(name: str, kind: Text) -> Invalid:
    return Invalid(
        "bad_key_file", "The file that {name} names must hold {kind}, as PEM or base64.", name=name, kind=kind
    )
