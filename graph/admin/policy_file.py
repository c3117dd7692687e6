"""Reads and writes `policy.toml`."""

import json
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from graph.domain.errors import Invalid
from graph.domain.money import Money, parse_amount
from graph.domain.order import NOT_REFUNDABLE, STATUS_NAMES, customer_key
from graph.domain.policy import Limits, Policy, Returns
from graph.domain.reasons import REASON_CODES
from graph.domain.text import Text, one_line, printable

MAX_BYTES = 1_000_000
MAX_ADDRESS = 1_000
_STATUSES = [status for status in STATUS_NAMES if status not in NOT_REFUNDABLE]
_LIMIT_KEYS = [field.removesuffix("_minor") for field in Limits._fields]


class _BadKey(Exception):
    def __init__(self, key: str, text: Text) -> None:
        self.key, self.text = one_line(key, 80), text


def read_policy(path: Path) -> Policy:
    return parse(text_of(path), path)


def text_of(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("larger than 1 MB")
        return path.read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from None


@lru_cache(maxsize=2)
def parse(text: str, path: Path) -> Policy:
    try:
        return _policy(tomllib.loads(text))
    except _BadKey as bad:
        raise Invalid("bad_policy", "{path}: {key}: {text}", path=path, key=bad.key, text=bad.text) from None
    except ValueError as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: Exception) -> Invalid:
    cause = one_line(str(error))
    return Invalid("bad_policy", "{path} cannot be read as UTF-8 TOML: {cause}.", path=path, cause=cause)


def _policy(table: dict[str, Any]) -> Policy:
    _refuse_unknown(table, Policy._fields)
    given = {**as_json(Policy()), **table}
    hours, statuses, skus = given["approval_expires_hours"], given["automatic_statuses"], given["never_automatic_skus"]
    if not isinstance(given["automatic"], bool):
        raise _BadKey("automatic", Text("must be true or false."))
    if type(given["window_days"]) is not int or given["window_days"] < 0:
        raise _BadKey("window_days", Text("must be a whole number of days."))
    if hours is not None and not (type(hours) in (int, float) and 0 < hours < 1e6):
        raise _BadKey("approval_expires_hours", Text("must be a number above zero."))
    if not isinstance(statuses, list) or any(status not in _STATUSES for status in statuses):
        raise _BadKey("automatic_statuses", Text("must be a list drawn from {statuses}.", statuses=_STATUSES))
    if not isinstance(skus, list) or not all(isinstance(sku, str) for sku in skus):
        raise _BadKey("never_automatic_skus", Text("must be a list of quoted SKUs."))
    customers = given["never_automatic_customers"]
    if not isinstance(customers, list) or not all(type(customer) in (str, int) for customer in customers):
        raise _BadKey("never_automatic_customers", Text("must be a list of quoted customer ids."))
    models = given["trusted_models"]
    if not isinstance(models, list) or not all(isinstance(model, str) for model in models):
        raise _BadKey("trusted_models", Text("must be a list of quoted model names."))
    if not isinstance(given["limits"], dict):
        raise _BadKey("limits", Text("must hold sections such as [limits.CNY]."))
    return Policy(
        limits={code.upper(): _limits(code.upper(), section) for code, section in given["limits"].items()},
        automatic=given["automatic"],
        automatic_statuses=tuple(statuses),
        window_days=given["window_days"],
        approval_expires_hours=hours,
        never_automatic_skus=frozenset(sku.strip().casefold() for sku in skus),
        never_automatic_customers=frozenset(customer_key(str(customer)) for customer in customers),
        trusted_models=frozenset(model.strip() for model in models),
        returns=_returns(given["returns"]),
    )


def _returns(section: object) -> Returns:
    if not isinstance(section, dict):
        raise _BadKey("returns", Text("must be the section [returns]."))
    _refuse_unknown(section, Returns._fields, "returns.")
    required_for, days, address = Returns(**section)
    if not isinstance(required_for, list | tuple) or any(code not in REASON_CODES for code in required_for):
        raise _BadKey(
            "returns.required_for", Text("must be a list drawn from {statuses}.", statuses=list(REASON_CODES))
        )
    if not (type(days) in (int, float) and 0 < days <= 1_000):
        raise _BadKey("returns.days", Text("must be a number above zero."))
    if address is not None and not (isinstance(address, str) and len(address) <= MAX_ADDRESS):
        raise _BadKey(
            "returns.address", Text("must be quoted text of at most {limit:,} characters.", limit=MAX_ADDRESS)
        )
    return Returns(tuple(required_for), days, printable(address or "").strip() or None)


def _limits(currency: str, section: object) -> Limits:
    prefix = f"limits.{currency}."
    if not isinstance(section, dict):
        raise _BadKey(prefix[:-1], Text("must be a section such as [limits.CNY]."))
    _refuse_unknown(section, _LIMIT_KEYS, prefix)
    given = {}
    for key, value in section.items():
        try:
            if value is not None:
                given[f"{key}_minor"] = parse_amount(str(value), currency, zero=True)
        except Invalid as error:
            why = Text("must be in {currency}.", currency=currency) if error.code == "wrong_currency" else error.text
            raise _BadKey(prefix + key, why) from None
    # A cap that is left out is never unlimited: it keeps the defaults' proportion to the threshold.
    threshold = given.get("automatic_below_minor", 0)
    return Policy().limits.get(currency, Limits(0, 3 * threshold, 50 * threshold))._replace(**given)


def _refuse_unknown(table: Mapping[str, object], known: list[str] | tuple[str, ...], prefix: str = "") -> None:
    for key in table:
        if key not in known:
            names = ", ".join(known)
            raise _BadKey(prefix + key, Text("unknown key; the keys here are {names}.", names=names))


def as_json(policy: Policy) -> dict[str, Any]:
    limits = {
        currency: {
            key: None if minor is None else Money(minor, currency).plain
            for key, minor in zip(_LIMIT_KEYS, section, strict=True)
        }
        for currency, section in policy.limits.items()
    }
    lists = ("automatic_statuses", "never_automatic_skus", "never_automatic_customers", "trusted_models")
    returns = {**policy.returns._asdict(), "required_for": list(policy.returns.required_for)}
    return {
        **policy._asdict(),
        **{key: sorted(getattr(policy, key)) for key in lists},
        "limits": limits,
        "returns": returns,
    }


def edited(text: str, settings: Mapping[str, Any]) -> str:
    """The file with these settings. None removes one, and so does absence from `limits`.

    Comments are kept, unless the file is laid out so that editing it in place would change its meaning.
    """
    import tomlkit

    document, wanted = tomlkit.parse(text), tomllib.loads(text)
    for table in (document, wanted):
        for currency in set(table.get("limits", ())) - set(settings.get("limits", table.get("limits", ()))):
            del table["limits"][currency]
        _merge(table, settings)
    if wanted.get("limits") == {}:  # with no such section at all, the defaults would come back
        document.pop("limits", None)
        document["limits"] = tomlkit.table(is_super_table=False)
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(in_place := document.as_string()) == wanted:
            return in_place
    return tomlkit.dumps(wanted)


def _merge(table: Any, new: Mapping[str, Any]) -> Any:
    for key, value in new.items():
        if value is None:
            table.pop(key, None)
        elif not isinstance(value, Mapping):
            if table.get(key) != value:
                table[key] = value
        elif key in table:
            _merge(table[key], value)
        else:
            table[key] = _merge({}, value)
    return table


def as_toml(policy: Policy) -> str:
    def lines(table: Mapping[str, object]) -> list[str]:
        return [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items() if value is not None]

    top = as_json(policy)
    sections = [["", f"[limits.{currency}]", *lines(section)] for currency, section in top.pop("limits").items()]
    returns = ["", "[returns]", *lines(top.pop("returns"))]
    return "\n".join([*lines(top), *returns, *(line for section in sections or [["", "[limits]"]] for line in section)])
