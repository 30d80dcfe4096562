import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from pinfold.cks.page import document
from pinfold.cks.server import Service
from pinfold.cks.testbed import MEASUREMENT, Testbed
from pinfold.service.server import running
from support import needs

CHROMIUM = shutil.which("chromium")

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def context():
    needs(CHROMIUM, "chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser.new_context(timezone_id="Asia/Kolkata", locale="en-GB")
        browser.close()


@pytest.fixture(scope="module")
def tab(context):
    return context.new_page()


@pytest.fixture
def page(tab):
    """No script may fail in it, or break its policy. `calls` has each sealed request."""
    faults, tab.calls = [], []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda line: "Content Security Policy" in line.text and faults.append(line.text),
        "request": lambda sent: "/v1/call" in sent.url and tab.calls.append(sent.post_data_buffer),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    if tab.url.startswith("http"):
        tab.evaluate("localStorage.clear()")
    tab.unroute_all()
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


@pytest.fixture(scope="module")
def server():
    """It serves whichever application a test has put in it."""

    async def current(scope, receive, send):
        if scope["type"] == "http":
            await server.app(scope, receive, send)

    with running(current, "127.0.0.1", 0, None, None) as url:
        yield (server := SimpleNamespace(url=url))


@pytest.fixture
def serve_bed(server, monkeypatch):
    """Serves a testbed, whose clock the test moves. Its passwords have one round of stretching."""
    monkeypatch.setattr(document, "ROUNDS", 1)

    def serve(bed, rate=6000):
        service = Service(bed.machines[0].host, False, rate)
        server.app = service.app(Path("/nowhere"), document.served(MEASUREMENT.hex()))
        return server.url

    return serve


@pytest.fixture
def bed(serve_bed):
    """Alice has the key "work", and Bob has none."""
    bed = Testbed()
    bed.alice = bed.store().create_user("alice", "alice's password", "reset")
    bed.bob = bed.store().create_user("bob", "bob's password", "reset")
    bed.key = bed.alice.gen_key(label="work")
    bed.url = serve_bed(bed)
    return bed
