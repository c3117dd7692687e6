"""seahaven-stripe-world, an independent stand-in for Stripe. It runs as a subprocess."""

import atexit
import os
import socket
import subprocess
import sys
from functools import cache
from importlib.util import find_spec

import pytest

from tests.loopback import eventually, free_port

# It stops when its input closes, so that not even a killed test run leaves it behind.
SERVE = """
import os, sys, threading
from seahaven.http import serve
from seahaven_stripe_world import world
from seahaven_stripe_world.http_api import handle

threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()
serve(world, handle, host="127.0.0.1", port=int(sys.argv[1]), max_instances=0)
"""


@cache
def url():
    if not find_spec("seahaven_stripe_world"):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("The Stripe stand-in is not installed. Install the `dev` extra, as `make test-slow` does.")
    port = free_port()
    command = [sys.executable, "-I", "-c", SERVE, str(port)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    atexit.register(process.communicate, timeout=30)

    def listening():
        assert process.poll() is None, f"The Stripe stand-in exited with code {process.returncode}."
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    eventually(listening)
    return f"http://127.0.0.1:{port}"
