"""The HTTP server on loopback: a real `serve` process, or the same application on a thread of the test process."""

import re
import threading

import httpx
import uvicorn

from graph.web import server
from graph.web.site import Site
from tests.loopback import eventually


class BaseServer:
    """Subclasses set `store` and `url`."""

    def client(self, role, name=None):
        token = self.store.json("tokens", "create", name or f"the-{role}", "--role", role)["token"]
        client = httpx.Client(base_url=self.url, headers={"Authorization": f"Bearer {token}"}, timeout=120)
        self.store.exit_stack.callback(client.close)
        return client


class InProcessServer(BaseServer):
    """Avoids the seconds that a new process spends on imports. It has no `process` or `output`, and runs no jobs."""

    def __init__(self, store):
        self.store, desk, listener = store, store.desk(), server.listen("127.0.0.1", 0)
        self.url = server.address(listener)
        public_url = desk.settings.public_url or self.url
        desk.outbox.serve_from(public_url)
        self._site = Site(desk, public_url)
        config = uvicorn.Config(server.create(self._site), log_config=None, lifespan="off", timeout_graceful_shutdown=5)
        self._server = uvicorn.Server(config)
        # The socket already listens, so a request made before the thread starts waits in its backlog.
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        store.exit_stack.callback(self._stop)

    def _stop(self):
        self._site.stopping.set()
        self._server.should_exit = True
        self._thread.join()


class Served(BaseServer):
    def __init__(self, store, name="serve", workers=1):
        self.store, self._log = store, store.folder / f"{name}.log"
        with self._log.open("w") as log:
            self.process = store.spawn("serve", "--port", 0, "--workers", workers, output=log)
        self.url = eventually(self._address)
        assert httpx.get(f"{self.url}/healthz", timeout=120).status_code == 200

    def _address(self):
        assert self.process.poll() is None, self.output
        found = re.search(r"(?:Serving on |服务地址：)(\S+)\n", self.output)
        return found and found[1]

    @property
    def output(self):
        return self._log.read_text()
