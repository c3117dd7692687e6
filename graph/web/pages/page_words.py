"""Sentences are written once, and some tell a terminal's user what to type. On a page, that is a field or a button."""

import re

from graph.domain.text import Lang, Text

_CONTROLS = {
    r"--shop( NAME| 名称)?": Text("“Shop”"),
    r"--replace": Text("“Replace stored orders”"),
    r"--currency": Text("“Currency”"),
    r"--date-order": Text("“01/02/2026 means”"),
    r"--decimal": Text("“Decimal mark”"),
    r"--skip-bad-rows": Text("“Leave out orders with a bad row”"),
    r"--map": Text("“Columns”:"),
    r"--already-paid": Text("“I had already paid it”"),
    r"`(refund-graph )?payouts failed`": Text("“Not paid…”"),
    r"`(refund-graph )?orders correct`": Text("“Correct what was refunded elsewhere” on the order's page"),
    r"`refund-graph (pending|cases list)`": Text("“Search”"),
}
ACTORS = {"customer": Text("Customer"), "policy": Text("the policy"), "system": Text("the system")}
WAYS_IN = {"web": Text("in the browser"), "chat": Text("in the chat"), "cli": Text("in the terminal")}
_ANY = re.compile("|".join(f"(?P<n{place}>{pattern})" for place, pattern in enumerate(_CONTROLS)))
_LABELS = list(_CONTROLS.values())


def on_a_page(text: Text, lang: Lang) -> str:
    return _ANY.sub(lambda match: _LABELS[int((match.lastgroup or "")[1:])].say(lang), text.say(lang))
