"""The policy in a shop's words: as a form's fields, and as what changed between two versions."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import count, takewhile
from typing import Any, NamedTuple

from starlette.datastructures import FormData

from graph.admin.policy_file import as_json
from graph.domain.errors import Invalid, RefundGraphError
from graph.domain.money import decimals
from graph.domain.order import STATUS_NAMES
from graph.domain.policy import Policy
from graph.domain.reasons import REASON_LABELS
from graph.domain.text import Lang, Text, one_line
from graph.web.pages.visits import incomplete_form

LABELS = {
    "automatic": Text("Automatic refunds"),
    "automatic_statuses": Text("Refund automatically only orders that are"),
    "window_days": Text("Refund automatically only orders up to this many days old"),
    "approval_expires_hours": Text("Hours until an undecided request expires"),
    "never_automatic_skus": Text("Products (SKUs) that always need a person"),
    "never_automatic_customers": Text("Customers who always need a person"),
    "trusted_models": Text("Trusted models"),
    "returns.required_for": Text("The goods must come back when the reason is"),
    "returns.days": Text("Days to send them back"),
    "returns.address": Text("Return address"),
}
LIMIT_LABELS = {
    "automatic_below": Text("Automatic below"),
    "customer_30_days": Text("Most for one customer in 30 days"),
    "daily_budget": Text("Most in a day"),
    "two_approvers_from": Text("Two approvers from"),
    "photo_from": Text("A photo from"),
}
_NUMBERS = ("window_days", "approval_expires_hours", "returns.days")
_LINES = ("never_automatic_skus", "never_automatic_customers", "trusted_models")
_TICKS = {"automatic_statuses": STATUS_NAMES, "returns.required_for": REASON_LABELS}
_OPTIONAL = ("approval_expires_hours", "returns.address")


class Change(NamedTuple):
    label: str
    before: str
    after: str


def form_for(policy: Policy) -> FormData:
    """As a browser would send it untouched."""
    flat, fields = _flat(policy), list[tuple[str, Any]]()
    fields += [(name, "" if flat[name] is None else str(flat[name])) for name in (*_NUMBERS, "returns.address")]
    fields += [(name, "\n".join(flat[name])) for name in _LINES]
    fields += [(name, value) for name in _TICKS for value in flat[name]]
    for row, (currency, limits) in enumerate(as_json(policy)["limits"].items()):
        fields += [(f"currency-{row}", currency), *((f"{key}-{row}", amount or "") for key, amount in limits.items())]
    return FormData(fields)


def rows_in(form: FormData) -> int:
    return len(list(takewhile(lambda row: f"currency-{row}" in form, count())))


def settings_in(form: FormData, current: Policy) -> dict[str, Any]:
    """Named as in the file, which checks them. The stop switch has a form of its own."""
    typed = {name: str(form.get(name, "")).replace("\r\n", "\n").strip() for name in form}
    if not typed.keys() >= {*_NUMBERS, *_LINES, "returns.address"}:
        raise incomplete_form()
    flat: dict[str, Any] = {name: _number(typed[name]) for name in _NUMBERS} | {
        "returns.address": typed["returns.address"]
    }
    flat |= {name: _entries(typed[name], getattr(current, name)) for name in _LINES}
    flat |= {name: sorted(map(str, form.getlist(name))) for name in _TICKS}
    flat |= {name: None for name in _OPTIONAL if flat[name] == ""}
    returns = {name.removeprefix("returns."): flat.pop(name) for name in list(flat) if name.startswith("returns.")}
    return flat | {"returns": returns, "limits": _limits(typed, rows_in(form))}


def _entries(typed: str, listed: Collection[str]) -> list[str]:
    """A new line with commas may be one name or a pasted list, so it counts as both."""
    lines = {line.strip() for line in typed.split("\n")}
    parts = {part.strip() for line in lines if line not in listed for part in re.split("[,，;；]", line)}
    return sorted((lines | parts) - {""})


def _number(typed: str) -> object:
    """Anything else stays text, for the file's check to refuse."""
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})?", typed):
        return typed
    return float(typed) if "." in typed else int(typed)


def _limits(typed: Mapping[str, str], rows: int) -> dict[str, dict[str, str | None]]:
    limits = {}
    for row in range(rows):
        currency, amounts = (
            typed[f"currency-{row}"].upper(),
            {key: typed.get(f"{key}-{row}") or None for key in LIMIT_LABELS},
        )
        if not any(amounts.values()):
            continue
        decimals(currency)
        if currency in limits or not amounts["automatic_below"]:
            raise Invalid(
                "bad_limits", "Give {currency} one row, and the amount below which it is automatic.", currency=currency
            )
        limits[currency] = amounts
    return limits


def explained(error: RefundGraphError) -> RefundGraphError:
    """With the field's label in place of the file's key."""
    if error.code != "bad_policy" or "key" not in (params := error.text.params):
        return error
    key = str(params["key"])
    return Invalid("bad_field", "{label}: {why}", label=_label(key) or key, why=params["text"])


def changes(before: Policy, after: Policy, lang: Lang) -> Iterator[Change]:
    old, new = _flat(before), _flat(after)
    for name in dict.fromkeys([*new, *old]):
        if old.get(name) != new.get(name) and (label := _label(name)):
            yield Change(label.say(lang), _shown(name, old.get(name), lang), _shown(name, new.get(name), lang))


def _flat(policy: Policy) -> dict[str, Any]:
    flat = as_json(policy)
    flat |= {f"returns.{name}": value for name, value in flat.pop("returns").items()}
    flat["returns.required_for"] = sorted(flat["returns.required_for"])
    return flat | {
        f"limits.{code}.{key}": value for code, row in flat.pop("limits").items() for key, value in row.items()
    }


def _label(name: str) -> Text | None:
    if not name.startswith("limits.") or name.count(".") != 2:
        return LABELS.get(name)
    _, currency, key = name.split(".")
    return Text("{label} ({currency})", label=LIMIT_LABELS[key], currency=currency) if key in LIMIT_LABELS else None


def _shown(name: str, value: Any, lang: Lang) -> str:
    if isinstance(value, bool):
        return (Text("on") if value else Text("off")).say(lang)
    if isinstance(value, list):
        value = ", ".join(_TICKS[name][each].say(lang) if name in _TICKS else each for each in value)
    return Text("none").say(lang) if value in (None, "") else one_line(str(value), 300)
