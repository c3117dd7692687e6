"""Start `langgraph dev` from this interpreter's environment and run one refund through it. See `make studio-check`.

It imports nothing from the `test` extra, which could hide a dependency that the `studio` extra lacks.
"""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import httpx

from graph import RefundDesk
from tests.loopback import eventually, free_port

ROOT = Path(__file__).parent.parent


def check_studio(work_directory):
    shutil.copy(ROOT / "langgraph.json", work_directory)
    (work_directory / "graph").symlink_to(ROOT / "graph")
    os.chdir(work_directory)
    os.environ.update(
        REFUND_GRAPH_HOME=str(work_directory / "home"),
        LANGGRAPH_CLI_NO_ANALYTICS="1",
        LANGGRAPH_NO_VERSION_CHECK="true",
        LANGSMITH_TRACING="false",
    )
    port, log_path = free_port(), work_directory / "server.log"
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    with (
        log_path.open("w") as log,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
        subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True) as process,
    ):

        def is_ready():
            assert process.poll() is None, f"langgraph dev exited with {process.returncode}:\n{log_path.read_text()}"
            try:
                return client.get("/ok").is_success
            except httpx.TransportError:
                return False

        try:
            eventually(is_ready, 180)
            body = {"assistant_id": "refund", "input": {"order_id": "ORD-001"}}
            state = client.post("/runs/wait", json=body).raise_for_status().json()
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    with RefundDesk() as desk:
        paid_orders = [payment["order_id"] for payment in desk.demo.payments()]
    assert paid_orders == ["ORD-001"], f"expected one payment for ORD-001, got {paid_orders}; final state: {state}"
    print("langgraph dev started and refunded ORD-001.")


if __name__ == "__main__":
    check_studio(Path(sys.argv[1]))
