"""What the benchmarks share: the stand-in model, the contenders, throwaway stores, and tables."""

import http.client
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

ROOT = Path(__file__).parent.parent
OURS, LANGGRAPH, AGENT_FRAMEWORK = "refund-graph", "Textbook LangGraph", "Agent Framework"
COMMANDS = {
    OURS: [str(Path(sys.executable).with_name("refund-graph"))],
    LANGGRAPH: [sys.executable, str(ROOT / "benchmarks/peers/on_langgraph.py")],
    AGENT_FRAMEWORK: [f"{sys.prefix}/peers/bin/python", str(ROOT / "benchmarks/peers/on_agent_framework.py")],
}
QUIET = {"LANGSMITH_TRACING": "false", "OTEL_SDK_DISABLED": "true", "ENABLE_INSTRUMENTATION": "false"}
ROOMY_POLICY = '[limits.CNY]\ndaily_budget = "1000000000"\n'


def message(number: int) -> str:
    return f"订单 ORD-{number} 到货时包装已经破了，麻烦核实后给我退款。"


class Client:
    """One kept-alive connection. It is light, since it shares the machine with what it measures."""

    def __init__(self, url: str, token: str = "") -> None:
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def call(self, path: str, body: object = None) -> Any:
        self._connection.request(
            "GET" if body is None else "POST", path, None if body is None else json.dumps(body).encode(), self._headers
        )
        response = self._connection.getresponse()
        answer = json.load(response)
        if response.status != 200:
            raise RuntimeError(f"{path}: {answer}")
        return answer


@contextmanager
def stand_in() -> Iterator[str]:
    with subprocess.Popen(
        [sys.executable, "-m", "tests.stand_in_model"], cwd=ROOT, stdout=subprocess.PIPE, text=True
    ) as model:
        try:
            yield next(iter(model.stdout or ())).strip()
        finally:
            model.kill()


@contextmanager
def stand_in_shop(name: str, orders: int) -> Iterator[dict[str, str]]:
    command = [sys.executable, "-m", "tests.platforms", name, str(orders)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as shop:
        try:
            yield json.loads(next(iter(shop.stdout or ())))
        finally:
            shop.kill()


class Trial:
    """One contender with a store of its own. It takes none of our settings from the shell or a .env file."""

    def __init__(self, name: str, home: Path, model_url: str, persona: str) -> None:
        self.name, self.home = name, home
        inherited = {key: os.environ[key] for key in ("PATH", "HOME", "LANG", "TMPDIR") if key in os.environ}
        ours = {"REFUND_GRAPH_HOME": str(home), "REFUND_GRAPH_MODEL": persona, "REFUND_GRAPH_LANG": "en"}
        self.settings = {**inherited, **QUIET, **ours, "OPENAI_BASE_URL": model_url, "OPENAI_API_KEY": "stand-in"}

    def spawn(self, *arguments: object, command: Sequence[str] = (), **settings: str) -> subprocess.Popen[str]:
        line = [*(command or COMMANDS[self.name]), *map(str, arguments)]
        environment = {**self.settings, "PYTHONPATH": str(ROOT), **settings}
        pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(line, env=environment, cwd=self.home, text=True, **pipes)

    def timed(self, *arguments: object, command: Sequence[str] = ()) -> tuple[float, Any]:
        """The seconds that a whole command took, and the JSON that it printed."""
        started, process = time.perf_counter(), self.spawn(*arguments, command=command)
        output = process.communicate()[0]
        if process.returncode:
            raise RuntimeError(f"{self.name} {arguments} exited with {process.returncode}")
        return time.perf_counter() - started, json.loads(output) if output[:1] in "[{0123456789" else output

    def json(self, *arguments: object) -> Any:
        return self.timed(*arguments, "--json")[1]

    def stock(self, count: int) -> float:
        """Imports orders ORD-0 onwards, of ¥99 and ¥299 in turn, and returns the seconds that it took."""
        (self.home / "policy.toml").write_text(ROOMY_POLICY)
        with (self.home / "orders.csv").open("w", encoding="utf-8") as file:
            file.write("order_id,customer,currency,total,status,sku,item,quantity,unit_price,note\n")
            file.writelines(
                f"ORD-{n},c{n},CNY,{299 if n % 2 else 99},delivered,S1,贴纸,1,99,包装破损\n" for n in range(count)
            )
        return self.timed("orders", "import", "orders.csv", "--gateway", "sandbox", "--json")[0]

    @contextmanager
    def serving(self, workers: int = 1) -> Iterator[tuple[str, int]]:
        """The server's address and process id."""
        with self.spawn("serve", "--port", 0, "--workers", workers) as server:
            try:
                url = next(line.split()[-1] for line in server.stdout or () if line.startswith("Serving"))
                Client(url).call("/healthz")
                yield url, server.pid
            finally:
                server.terminate()

    def token(self, role: str) -> str:
        return str(self.json("tokens", "create", role, "--role", role)["token"])


@contextmanager
def trial(name: str, model_url: str, persona: str = "competent") -> Iterator[Trial]:
    with tempfile.TemporaryDirectory() as home:
        yield Trial(name, Path(home), model_url, persona)


def case_over_http(agent: Client, reviewer: Client, number: int) -> None:
    (refund,) = agent.call("/api/cases", {"message": message(number)})["refunds"]
    if number % 2:
        (refund,) = reviewer.call(f"/api/refunds/{refund['id']}/decision", {"approve": True})["refunds"]
    if refund["status"] != "succeeded":
        raise RuntimeError(f"case {number} ended as {refund['status']}")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
