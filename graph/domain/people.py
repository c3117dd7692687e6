"""Named people and what they may do."""

import re
import unicodedata
from typing import Literal, NamedTuple, get_args

from graph.domain.errors import Forbidden, Invalid
from graph.domain.text import Text

Role = Literal["agent", "reviewer", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each includes the one before."""

ROLE_LABELS = {
    "agent": Text("Support: opens cases and answers customers"),
    "reviewer": Text("Reviewer: also approves and pays refunds"),
    "admin": Text("Admin: also runs the shop"),
}

_RESERVED = ("policy", "system", "customer")


class Person(NamedTuple):
    name: str
    role: Role

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: Role) -> Person:
        if not self.may(role):
            raise Forbidden("role_too_low", "This needs the {role} role.", role=role)
        return self


def name_key(name: str) -> str:
    """A user, a token and a shell account of the same name are the same person."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def checked_role(role: str) -> Role:
    for known in ROLES:
        if known == role:
            return known
    raise Invalid("bad_role", "Choose a role: {roles}.", roles=", ".join(ROLES))


def checked_name(name: str) -> str:
    name = unicodedata.normalize("NFKC", name).strip()
    if not re.fullmatch(r"\w[\w .@+-]{0,63}", name) or name_key(name) in _RESERVED:
        raise Invalid(
            "bad_name",
            "A name has up to 64 letters, digits, spaces or . @ + - _, and is not policy, system or customer.",
        )
    return name
