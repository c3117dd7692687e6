"""Keeps `terms.md`, and reads it as passages, which replies quote word for word."""

import hashlib
import re
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from graph.admin.saving import save
from graph.domain.errors import Conflict, Invalid
from graph.domain.refund import Actor
from graph.domain.text import printable
from graph.ledger import policies
from graph.ledger.database import Database

MAX_BYTES = 200_000


def mark_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class TermsFile:
    """Processes that share a database but no disk pass `shared`. Their file counts unless terms were saved since."""

    def __init__(self, path: Path, database: Callable[[], Database], *, shared: bool) -> None:
        self.path, self._database, self._shared = path, database, shared

    def text(self) -> str | None:
        if self._shared:
            with self._database().read() as connection:
                saved = policies.terms_history(connection, 1)
            if saved and not (self.path.exists() and self.path.stat().st_mtime > saved[0].at):
                return saved[0].text
        return self._in_the_file()

    def save(self, text: str, actor: Actor, seen: str | None) -> None:
        if len((text := printable(text)).encode()) > MAX_BYTES:
            raise Invalid(
                "terms_too_long", "The terms are over the limit of {limit:,} bytes. Shorten them.", limit=MAX_BYTES
            )
        with self._database().write() as connection:
            with suppress(Invalid):  # a file that cannot be read is replaced
                if (before := self.text() or "") == text:
                    return
                if seen not in (None, mark_of(before)):
                    raise Conflict("terms_changed", "Someone changed the terms since this page was shown. Look again.")
            save(self.path, text)
            policies.add_terms(connection, time.time(), *actor, text)

    def _in_the_file(self) -> str | None:
        try:
            if self.path.stat().st_size <= MAX_BYTES:
                return self.path.read_text(encoding="utf-8-sig")
        except FileNotFoundError:
            return None
        except UnicodeDecodeError:
            raise Invalid("bad_terms", "Save {path} as UTF-8.", path=self.path) from None
        except OSError as error:
            why = error.strerror
            raise Invalid("bad_terms", "{path} cannot be read: {why}.", path=self.path, why=why) from None
        raise Invalid(
            "bad_terms", "{path} is over the limit of {limit:,} bytes. Shorten it.", path=self.path, limit=MAX_BYTES
        )

    def __call__(self) -> list[str]:
        """A passage is a heading and all under it, so that no rule is quoted without its exceptions.

        A file with fewer than two headings is split into paragraphs.
        """
        text = printable(self.text() or "")
        levels = Counter(map(len, re.findall(r"^(#{1,6})[ \t]*[^#\s]", text, re.MULTILINE)))
        level = min((level for level, count in levels.items() if count > 1), default=min(levels, default=1))
        before, *sections = re.split(rf"^#{{1,{level}}}[ \t]*(?=[^#\s])", text, flags=re.MULTILINE)
        if len(sections) > 1:
            passages = [before, *(section for section in sections if "\n" in section.strip())]
        else:
            passages = re.split(r"\n[ \t]*\n", before + "".join(section.partition("\n")[2] for section in sections))
        return [re.sub(r"\n\s*(#+[ \t]*)?", "\n", passage.strip()) for passage in passages if passage.strip()]
