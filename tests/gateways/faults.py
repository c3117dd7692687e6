"""A proxy between us and a gateway that loses, fails and holds requests on demand."""

import threading

import httpx

from tests.loopback import Reply, Server

NOT_FORWARDED = {"host", "connection", "content-length", "content-encoding", "transfer-encoding", "date", "server"}


class FaultProxy(Server):
    """Each entry of `faults` strikes one request that sends a refund, in turn.

    `lose-request`, `lose-reply`, `500-before`, `500-after`, `429`, and `hold-before` and `hold-after`, which set
    `holding` and keep the caller waiting until `release` is set.
    """

    def __init__(self, upstream, is_send):
        super().__init__()
        self.upstream, self.is_send, self.faults, self.sends = upstream, is_send, [], 0
        self.holding, self.release = threading.Event(), threading.Event()
        self.down = False
        self.key_suffix = ""  # changing it makes the gateway forget every idempotency key
        self.rewrite = lambda request, reply: reply
        self.client = httpx.Client(timeout=60)

    def answer(self, request):
        if self.down:
            return Reply(503, {"error": {"message": "down"}})
        sending = self.is_send(request)
        self.sends += sending
        fault = self.faults.pop(0) if sending and self.faults else ""
        reply = None if fault in ("lose-request", "500-before", "429", "hold-before") else self.forward(request)
        if fault.startswith("hold"):
            self.holding.set()
            self.release.wait(120)
        if fault[:3] in ("500", "429"):
            return Reply(int(fault[:3]), {"error": {"message": fault}})
        return None if fault else self.rewrite(request, reply)

    def forward(self, request):
        headers = {name.lower(): value for name, value in request.headers.items() if name.lower() not in NOT_FORWARDED}
        if "idempotency-key" in headers:
            headers["idempotency-key"] += self.key_suffix
        response = self.client.request(
            request.method, self.upstream + request.path, headers=headers, content=request.body
        )
        kept = {name.title(): value for name, value in response.headers.items() if name not in NOT_FORWARDED}
        return Reply(response.status_code, response.content, kept)

    def __exit__(self, *error):
        self.release.set()
        self.client.close()
        super().__exit__(*error)
