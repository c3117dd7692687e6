"""Signed webhooks."""

import httpx

from graph.domain.signing import Signer

TIMEOUT_SECONDS = 15


class Webhooks:
    def __init__(self, url: str, signer: Signer) -> None:
        self._url, self._signer, self._client = url, signer, httpx.Client(timeout=TIMEOUT_SECONDS)

    def send(self, message_id: str, body: str) -> bool:
        """Whether the shop is done with it: a 2xx, or a 410 to say that it wants no retry."""
        try:
            with self._client.stream(
                "POST", self._url, content=body, headers=self._signer.headers(message_id, body)
            ) as response:
                return response.is_success or response.status_code == 410
        except httpx.HTTPError, httpx.InvalidURL:
            return False
