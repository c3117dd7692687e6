"""`serve --workers` answers from several processes, which pay once and end together."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import pytest

from tests.loopback import eventually
from tests.web.served import Served


def is_closed(url):
    address = urlsplit(url)
    with socket.socket() as probe:
        return probe.connect_ex((address.hostname, address.port)) != 0


@pytest.mark.slow
def test_a_second_worker_answers_by_itself_and_a_race_between_them_pays_once(store):
    store.load("order_id,customer,total,currency,status\nA-1,c1,80,CNY,delivered", "manual")
    served = Served(store, workers=2)
    headers = served.client("agent").headers

    def ask(_):
        return httpx.post(f"{served.url}/api/cases", json={"order_id": "A-1"}, headers=headers, timeout=120)

    served.process.send_signal(signal.SIGSTOP)
    try:
        assert httpx.get(f"{served.url}/openapi.json", timeout=120).status_code == 200
    finally:
        served.process.send_signal(signal.SIGCONT)
    with ThreadPoolExecutor(12) as pool:
        assert all(reply.is_success for reply in pool.map(ask, range(12)))
    assert [refund["amount"] for refund in store.json("payouts", "list")] == ["80.00"]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_no_worker_outlives_the_server(store, ending):
    served = Served(store, workers=2)
    served.process.send_signal(ending)
    served.process.wait(timeout=120)
    assert eventually(lambda: is_closed(served.url))
