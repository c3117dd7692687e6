"""Things to say, in whichever language they are read, and the cleaning of other people's text."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

from graph.locale import catalogue

Lang = str
"""One of `locale.languages()`."""

_CONTEXT = "\x04"  # gettext's own separator
# Control characters other than tab and newline, direction overrides, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_HAN = re.compile("[\u4e00-\u9fff]")
_KANA = re.compile("[\u3041-\u30fa]")
_ENGLISH_WORD = re.compile(r"(?<![\w#-])[A-Za-z']{2,}(?![\w-])", re.ASCII)
_ANSWERS = {
    **dict.fromkeys(("y", "yes", "是", "是的", "确认", "confirm"), True),
    **dict.fromkeys(("n", "no", "否", "不是"), False),
}


class Text:
    """An English template and its parameters, which is translated when it is said.

    A parameter may be another `Text`, and `{label:lower}` puts that in lower case.
    """

    __slots__ = ("code", "params", "template")

    def __init__(self, template: str, /, **params: object) -> None:
        self.template, self.params = template, params
        self.code: str | None = None
        """What logic may go by. It never reads the sentence."""

    @classmethod
    def within(cls, context: str, template: str, /, **params: object) -> Text:
        """For English words that translate differently from place to place."""
        return cls(context + _CONTEXT + template, **params)

    def fill(self, /, **params: object) -> Text:
        return Text(self.template, **self.params, **params).coded(self.code)

    def coded(self, code: str | None) -> Text:
        self.code = code
        return self

    def say(self, lang: Lang) -> str:
        template = catalogue(lang).gettext(self.template).rpartition(_CONTEXT)[2]
        return template.format_map(
            {name: _Said(value.say(lang)) if isinstance(value, Text) else value for name, value in self.params.items()}
        )

    def stored(self) -> Any:
        """As plain data, for `restored`."""
        return {"text": self.template, **({"code": self.code} if self.code else {}), **self.stored_params()}

    def stored_params(self) -> dict[str, Any]:
        params = {name: _stored(value) for name, value in self.params.items()}
        return {"params": params} if params else {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Text) and self.stored() == other.stored()

    def __hash__(self) -> int:
        return hash(self.template)

    def __repr__(self) -> str:
        return f"Text({self.say('en')!r})"


class _Said(str):
    def __format__(self, spec: str) -> str:
        return self.lower() if spec == "lower" else super().__format__(spec)


class _Written(Text):
    """Format 0001 stored each sentence whole, in English and Chinese, and the trail can never be rewritten."""

    def say(self, lang: Lang) -> str:
        return str(self.params["zh" if lang == "zh" else "en"])

    def stored(self) -> Any:
        return [self.params["en"], self.params["zh"]]


def restored(data: Any, templates: Mapping[str, Text] | None = None) -> Text:
    """`templates` has the wording of those that were stored by their code alone."""
    if isinstance(data, list):
        return _Written("{en}", en=data[0], zh=data[1])
    params = {name: restored(v) if isinstance(v, dict | list) else v for name, v in data.get("params", {}).items()}
    known = (templates or {}).get(data.get("code"))
    return Text(known.template if known else data.get("text") or data["code"], **params).coded(data.get("code"))


def _stored(value: object) -> object:
    return value.stored() if isinstance(value, Text) else value if isinstance(value, int | float) else str(value)


def verbatim(words: str) -> Text:
    """A name, or somebody's own words, which read the same in every language."""
    return Text("{words}", words=words)


def joined(sentences: Iterable[Text]) -> Text:
    parts = list(sentences)
    return reduce(lambda first, then: Text("{first} {then}", first=first, then=then), parts) if parts else verbatim("")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text)


def one_line(text: str, limit: int = 200) -> str:
    """Someone's text, made fit to quote inside a sentence of ours."""
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else line[:limit] + "…"


def language_of(message: str, default: Lang) -> Lang:
    """Chinese or not, by its script. It is `default` for a bare order number or a one-word answer."""
    han, words = len(_HAN.findall(message)), len(_ENGLISH_WORD.findall(message))
    if han and han >= words and not _KANA.search(message):
        return "zh"
    return "en" if words > 1 and default == "zh" else default


def yes_or_no(answer: str) -> bool | None:
    return _ANSWERS.get(unicodedata.normalize("NFKC", answer).strip(" \t\r\n.!。").lower())
