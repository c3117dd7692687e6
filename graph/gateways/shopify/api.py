"""Queries to one Shopify shop: its token, its rate limit, and what its errors mean."""

import json
import math
import threading
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import httpx
from pydantic import AliasPath, BaseModel, Field

from graph.domain.errors import Invalid, RefundGraphError, Unavailable
from graph.domain.text import one_line
from graph.gateways.platforms import MAX_WAIT_SECONDS, MAX_WAITS
from graph.gateways.registry import ShopifySettings
from graph.gateways.transport import NoAnswer, Transport

VERSION = "2026-10"
TOKEN_MARGIN_SECONDS = 300


class _Error(BaseModel):
    message: str = ""
    path: list[str | int] = []
    code: str = Field(default="", validation_alias=AliasPath("extensions", "code"))


class _Bucket(BaseModel):
    """The rate limit, in points."""

    size: float = Field(validation_alias=AliasPath("throttleStatus", "maximumAvailable"))
    level: float = Field(validation_alias=AliasPath("throttleStatus", "currentlyAvailable"))
    per_second: float = Field(gt=0, validation_alias=AliasPath("throttleStatus", "restoreRate"))
    asked: float = Field(0, validation_alias="requestedQueryCost")

    def seconds_until(self, level: float) -> float:
        return max(0, level - self.level) / self.per_second


class _Answer(BaseModel):
    data: dict[str, Any] | None = None
    errors: list[_Error] = []
    bucket: _Bucket | None = Field(None, validation_alias=AliasPath("extensions", "cost"))


class _Token(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$")
    expires_in: float = math.inf


class Throttled(Unavailable):
    def __init__(self, seconds: float) -> None:
        super().__init__("throttled", "Shopify's rate limit was reached. Try again shortly.")
        self.seconds = seconds


class Api:
    def __init__(self, settings: ShopifySettings) -> None:
        self.address, self._transport = settings.address or settings.shop, Transport(settings.timeout_seconds)
        has_client = ShopifySettings.client_id.is_set(settings) or not settings.token
        self._client = {"client_id": settings.client_id, "client_secret": settings.client_secret} if has_client else {}
        self._token, self._renew_at = settings.token or "", 0.0 if has_client else math.inf
        self._renewing, self._roomy_at = threading.Lock(), 0.0

    def ask(self, query: str, /, **variables: object) -> dict[str, Any]:
        """For what moves no money, or is safe to repeat. It waits out the rate limit, and renews a revoked token."""
        for waits in range(MAX_WAITS):
            try:
                return self.once(query, variables)
            except NoAnswer as error:
                raise no_answer(error) from None
            except Throttled as error:
                if waits + 1 == MAX_WAITS or error.seconds > MAX_WAIT_SECONDS:
                    raise
                time.sleep(error.seconds)
            except Invalid as error:
                if error.code != "token_refused" or waits or not self._client:
                    raise
        raise Throttled(0)

    def leave_room(self) -> None:
        """Long work waits until half the rate limit is free, so that a refund never has to."""
        time.sleep(min(MAX_WAIT_SECONDS, max(0, self._roomy_at - time.monotonic())))

    def once(self, query: str, variables: Mapping[str, object]) -> dict[str, Any]:
        """Raises `NoAnswer`, `Throttled`, `Invalid` if Shopify ran none of it, and `Unavailable` if it may have."""
        headers = {"X-Shopify-Access-Token": self._current_token(), "Content-Type": "application/json"}
        body = json.dumps({"query": query, "variables": variables})
        response = self._transport.request("POST", f"{self.address}/admin/api/{VERSION}/graphql.json", headers, body)
        if response.status_code == 401 and self._client:
            self._renew_at = 0
        if not response.is_success:
            raise _refusal(response)
        try:
            answer = _Answer.model_validate_json(response.content)
        except ValueError:
            raise Unavailable("shop_down", "Shopify's answer cannot be read.") from None
        if bucket := answer.bucket:
            self._roomy_at = time.monotonic() + bucket.seconds_until(bucket.size / 2)
        # The buyer's name only helps a search, so an app need not have access to it.
        answer.errors = [error for error in answer.errors if "billingAddress" not in error.path]
        if answer.errors or answer.data is None:
            raise _failure(answer)
        return answer.data

    def _current_token(self) -> str:
        with self._renewing:
            if time.time() >= self._renew_at:
                token = self._new_token()
                self._token = token.access_token
                self._renew_at = time.time() + token.expires_in - min(TOKEN_MARGIN_SECONDS, token.expires_in / 2)
            return self._token

    def _new_token(self) -> _Token:
        headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
        body = urlencode({"grant_type": "client_credentials", **self._client})
        try:
            response = self._transport.request("POST", f"{self.address}/admin/oauth/access_token", headers, body)
        except NoAnswer as error:
            raise NoAnswer(error.kind, may_have_arrived=False, too_slow=error.too_slow) from None
        if not response.is_success:
            raise _key_refused(response) if response.status_code == 400 else _refusal(response)
        try:
            return _Token.model_validate_json(response.content)
        except ValueError:
            raise _key_refused(response) from None


def _failure(answer: _Answer) -> RefundGraphError:
    error = answer.errors[0] if answer.errors else _Error()
    detail, ran_nothing = one_line(error.message, 300), not any((answer.data or {}).values())
    if error.code == "THROTTLED" and ran_nothing:
        return Throttled(answer.bucket.seconds_until(answer.bucket.asked) + 0.1 if answer.bucket else 1)
    if error.code == "MAX_COST_EXCEEDED":
        return Invalid("too_costly", "Shopify says: {detail}", detail=detail)
    if error.code == "ACCESS_DENIED":
        return Invalid(
            "access_denied",
            "Shopify denied access: {detail} Give the app that access, then run `refund-graph recover`.",
            detail=detail,
        )
    return Unavailable("shop_error", "Shopify says: {detail}", detail=detail or "-")


def _refusal(response: httpx.Response) -> RefundGraphError:
    code = response.status_code
    if code == 429:
        told = response.headers.get("retry-after", "").partition(".")[0]
        return Throttled(int(told) if told.isdecimal() else 1)
    if code in (401, 403):
        return _key_refused(response)
    if code in (402, 404, 423) or response.is_redirect:
        return Invalid(
            "bad_shop", "Shopify has no open shop at that address (HTTP {code}). Check SHOPIFY_SHOP.", code=code
        )
    return Unavailable("shop_down", "Shopify answered HTTP {code}. Try again later.", code=code)


def _key_refused(response: httpx.Response) -> Invalid:
    return Invalid(
        "token_refused",
        "Shopify refused the app (HTTP {code}). Check that it is installed, and SHOPIFY_CLIENT_ID and "
        "SHOPIFY_CLIENT_SECRET or SHOPIFY_ACCESS_TOKEN. Then run `refund-graph recover`.",
        code=response.status_code,
    )


def no_answer(error: NoAnswer) -> Unavailable:
    return Unavailable("shop_down", "Shopify did not answer ({kind}). Try again later.", kind=error.kind)
