"""Settings: the environment first, then `.env` in the current folder, then `.env` in the data folder."""

import getpass
import math
import os
import re
from collections.abc import Callable, Mapping
from inspect import getmembers
from pathlib import Path
from typing import Any, Self, TypeVar, overload
from urllib.parse import urlsplit

from dotenv import dotenv_values
from platformdirs import user_data_path

from graph.domain.errors import Invalid
from graph.domain.text import Lang, Text, one_line
from graph.locale import SOURCE, language_for, languages

Value = TypeVar("Value", covariant=True)
Group = TypeVar("Group", bound="SettingGroup")

BAD_DATABASE_URL = Text("REFUND_GRAPH_DATABASE_URL must look like postgresql://user:password@host/database.")


class Setting[Value]:
    """A setting's name, kind and default. A kind takes the name and the text, and returns the value or raises."""

    def __init__(self, name: str, kind: Callable[[str, str], Value], default: Value) -> None:
        self.name, self._kind, self._default = name, kind, default

    def is_set(self, settings: SettingGroup) -> bool:
        return bool(settings._given(self.name))

    def read(self, settings: SettingGroup) -> Value:
        given = settings._given(self.name)
        return self._kind(self.name, given) if given else self._default

    def require(self: Setting[str | None], settings: SettingGroup) -> str:
        given = settings._given(self.name)
        if given and (value := self._kind(self.name, given)):
            return value
        raise Invalid("missing_setting", "{name} is not set. Set it in the environment or in .env.", name=self.name)

    @overload
    def __get__(self, settings: None, owner: type) -> Self: ...
    @overload
    def __get__(self, settings: SettingGroup, owner: type) -> Value: ...
    def __get__(self, settings: SettingGroup | None, owner: type) -> Self | Value:
        """As with a property: `settings.model` is the value, and `Settings.model` the declaration."""
        return self if settings is None else self.read(settings)


def text(name: str, given: str) -> str:
    return given


class Required(Setting[str]):
    """Text with no default. Its absence is an error only to the code that reads it."""

    def __init__(self, name: str, kind: Callable[[str, str], str] = text) -> None:
        super().__init__(name, kind, "")

    def read(self, settings: SettingGroup) -> str:
        return self.require(settings)


def identifier(name: str, given: str) -> str:
    """One that can travel in an HTTP header."""
    if not re.fullmatch(r"[\w-]+", given, re.ASCII):
        raise Invalid("bad_setting", "{name} must have only Latin letters, digits, - and _.", name=name)
    return given


def number(name: str, given: str) -> float:
    if (value := _decimal(given)) is None:
        raise Invalid(
            "bad_setting", "{name} must be a number of zero or more, not '{text}'.", name=name, text=one_line(given, 40)
        )
    return value


def time_out(name: str, given: str) -> float:
    if not (value := _decimal(given)):
        raise Invalid(
            "bad_setting",
            "{name} must be a number of seconds above zero, not '{text}'.",
            name=name,
            text=one_line(given, 40),
        )
    return value


def count(name: str, given: str) -> int:
    if not (value := _decimal(given)) or not value.is_integer():
        raise Invalid(
            "bad_setting",
            "{name} must be a whole number above zero, not '{text}'.",
            name=name,
            text=one_line(given, 40),
        )
    return int(value)


def switch(name: str, given: str) -> bool:
    if given.lower() not in ("0", "false", "1", "true"):
        raise Invalid("bad_setting", "{name} must be 1 or 0.", name=name)
    return given.lower() in ("1", "true")


def web_address(name: str, given: str) -> str:
    """The message never quotes it, since an address may hold a password or a token."""
    try:
        url = urlsplit(given)
        if url.scheme in ("http", "https") and url.hostname and " " not in url.hostname and url.port != 0:
            return given
    except ValueError:
        pass
    raise Invalid("bad_setting", "{name} must be a web address that starts with http:// or https://.", name=name)


def base_address(name: str, given: str) -> str:
    """One that paths are added to."""
    return web_address(name, given).rstrip("/")


def is_loopback(host: str | None) -> bool:
    return host in ("127.0.0.1", "localhost", "::1")


def private_address(name: str, given: str) -> str:
    """One that a key travels to, which must not cross a network in the clear."""
    url = urlsplit(base_address(name, given if "://" in given else f"https://{given}"))
    if url.scheme != "https" and not is_loopback(url.hostname):
        raise Invalid(
            "bad_setting",
            "{name} must start with https://, unless it is on this computer. Fix it or unset it.",
            name=name,
        )
    return url.geturl()


def _mail_server(name: str, given: str) -> str:
    try:
        url = urlsplit(given)
        if url.scheme in ("smtp", "smtps") and url.hostname and url.port != 0:
            return given
    except ValueError:
        pass
    raise Invalid(
        "bad_setting",
        "{name} must look like smtp://user:password@host:587 or smtps://…, with any / ? # or % in the password "
        "percent-encoded.",
        name=name,
    )


def _postgres_address(name: str, given: str) -> str:
    """A URL, or libpq's `host=… dbname=…`. The driver, which is slow to import, checks the rest on connecting."""
    if not re.match(r"postgres(ql)?://|\w+\s*=", given):
        raise Invalid("bad_setting", BAD_DATABASE_URL)
    return given


def _language(name: str, given: str) -> Lang:
    if lang := language_for(given):
        return lang
    raise Invalid(
        "bad_setting",
        "{name} must be one of {known}, not '{text}'.",
        name=name,
        known=", ".join(languages()),
        text=one_line(given, 40),
    )


def _decimal(given: str) -> float | None:
    plain = given.isascii() and given.replace(".", "", 1).isdigit()
    return float(given) if plain and math.isfinite(float(given)) else None


class SettingGroup:
    """Settings that belong together, declared as class attributes. Never printed or stored, since it holds secrets.

    Only `check` refuses a bad value, not the constructor, so that `--help` works and the refusal has a language.
    """

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values

    def check(self) -> None:
        """Raises `Invalid` for the first bad value."""
        for setting in self._in_use():
            if setting.is_set(self):
                setting.read(self)

    def _in_use(self) -> list[Setting[Any]]:
        return [setting for _, setting in getmembers(type(self)) if isinstance(setting, Setting)]

    def _given(self, name: str) -> str:
        return self._values.get(name, "").strip()


class Settings(SettingGroup):
    """The program's own. Each gateway's are declared with it, in the registry."""

    _home = Setting("REFUND_GRAPH_HOME", text, None)
    _lang = Setting("REFUND_GRAPH_LANG", _language, None)
    database_url = Setting("REFUND_GRAPH_DATABASE_URL", _postgres_address, None)
    model = Setting("REFUND_GRAPH_MODEL", text, None)
    model_seconds = Setting("REFUND_GRAPH_MODEL_TIMEOUT", time_out, 60.0)
    model_url = Setting("OPENAI_BASE_URL", web_address, None)
    model_key = Setting("OPENAI_API_KEY", text, None)
    public_url = Setting("REFUND_GRAPH_PUBLIC_URL", base_address, None)
    shop_secret = Setting("REFUND_GRAPH_SHOP_SECRET", text, None)
    notify = Setting("REFUND_GRAPH_NOTIFY", text, None)
    webhook_url = Setting("REFUND_GRAPH_WEBHOOK_URL", web_address, None)
    smtp_url = Setting("REFUND_GRAPH_SMTP_URL", _mail_server, None)
    mail_from = Setting("REFUND_GRAPH_MAIL_FROM", text, None)
    shop_name = Setting("REFUND_GRAPH_SHOP_NAME", lambda name, given: one_line(given, 80), None)
    _remind_hours = Setting("REFUND_GRAPH_REMIND_HOURS", number, 4.0)
    sandbox_delay_seconds = Setting("REFUND_GRAPH_SANDBOX_DELAY", number, 0.0)
    rate_per_minute = Setting("REFUND_GRAPH_RATE_PER_MINUTE", count, 60_000)
    chat_per_minute = Setting("REFUND_GRAPH_CHAT_PER_MINUTE", count, 20)
    max_body_bytes = Setting("REFUND_GRAPH_MAX_BODY_BYTES", count, 1_000_000)

    def __init__(self, values: Mapping[str, str]) -> None:
        super().__init__(values)
        self.home = Path(self._home or user_data_path("refund-graph")).expanduser().absolute()
        self.home_is_set = self._home is not None
        locales = map(self._given, (Settings._lang.name, "LC_ALL", "LC_MESSAGES", "LANG"))
        self.lang: Lang = language_for(next(filter(None, locales), "")) or SOURCE

    @classmethod
    def load(cls) -> Settings:
        nearer = {**_read(Path(".env")), **os.environ}
        return cls({**_read(cls(nearer).home / ".env"), **nearer})

    @property
    def remind_seconds(self) -> float:
        return self._remind_hours * 3600

    def group(self, kind: type[Group]) -> Group:
        return kind(self._values)

    def for_the_model_only(self, home: Path) -> Settings:
        """The same model, and no other store, shop, gateway or channel than a new one in `home`."""
        kept = (Settings.model, Settings.model_seconds, Settings.model_url, Settings.model_key)
        values = {setting.name: self._given(setting.name) for setting in kept}
        return Settings({**values, Settings._home.name: str(home)})

    def _in_use(self) -> list[Setting[Any]]:
        """With no model of ours, OPENAI_BASE_URL is some other program's."""
        return [setting for setting in super()._in_use() if self.model or setting is not Settings.model_url]


def _read(path: Path) -> dict[str, str]:
    try:
        values = dotenv_values(path, encoding="utf-8-sig") if path.is_file() else {}
    except UnicodeDecodeError:
        raise Invalid("bad_setting", "Save {path} as UTF-8.", path=path) from None
    return {name: value for name, value in values.items() if value}


def shell_user() -> str:
    try:
        return one_line(getpass.getuser(), 64)
    except KeyError, OSError:  # a container's user may have no name
        return f"uid {os.getuid()}"
