"""RSA keys for the Alipay and WeChat Pay fakes, and the steps that their tests share."""

import json
from base64 import b64decode, b64encode
from datetime import datetime, timedelta, timezone
from functools import cache

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat


@cache
def key(owner):
    return rsa.generate_private_key(65537, 2048)


def private_pem(owner):
    return key(owner).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()


def public_pem(owner):
    return key(owner).public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def secret():
    """A line from the private part of the merchant's key."""
    return private_pem("merchant").splitlines()[10]


def key_files(store, prefix):
    return {
        f"{prefix}_PRIVATE_KEY_FILE": store.file(private_pem("merchant"), f"{prefix}-private.pem"),
        f"{prefix}_PUBLIC_KEY_FILE": store.file(public_pem("platform"), f"{prefix}-public.pem"),
    }


def sign(owner, text):
    return b64encode(key(owner).sign(text.encode(), padding.PKCS1v15(), SHA256())).decode()


def signed_by(owner, text, signature):
    try:
        key(owner).public_key().verify(b64decode(signature), text.encode(), padding.PKCS1v15(), SHA256())
    except InvalidSignature:
        return False
    return True


def beijing(minutes_from_now=0):
    return f"{datetime.now(timezone(timedelta(hours=8))) + timedelta(minutes=minutes_from_now):%Y-%m-%d %H:%M:%S}"


def request(store, order_id="A-1001", *options):
    """Asks for a refund, approves it if it waits, and returns it."""
    case = store.json("run", order_id, *options)
    if case["refunds"][0]["status"] == "awaiting_approval":
        case = store.json("resume", case["thread"], "--approve")
    return case["refunds"][0]


def after_recovery(store):
    store.cli("recover")
    (refund,) = store.json("refunds", "list")
    return refund


def differences(store, bill):
    result = store.cli("reconcile", store.file(bill, "bill.csv"), "--json")
    found = {(d["kind"], d["refund_id"]) for d in json.loads(result.out)["differences"]}
    assert result.code == bool(found)
    return found
