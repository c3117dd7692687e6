import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.web.served import InProcessServer, Served

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def served(request, store):
    """A `serve` process in a test marked `slow`, which includes every browser test. Otherwise an in-process server."""
    return Served(store) if request.node.get_closest_marker("slow") else InProcessServer(store)


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "Chromium is not installed, so the pages were not tested"
        )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()
