"""The page of a store as `cks.serve` runs it, with a real enclave and real stretching."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import typer
from playwright.sync_api import expect
from typer.testing import CliRunner

from cks.page.steps import alert, card, press, rows, sign_in
from pinfold import cks
from pinfold.cli.cks.page import page as page_command
from pinfold.errors import InputError
from support.devices import needs_backend

USER, PASSWORD = "zoe\u0308", " \ufeffpa\u0301ss \uff37ord \u0664\u0968 \U0001f511\u00a0"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("page")


@pytest.fixture(scope="module")
def url(home):
    cks.Store.create(home / "store", home / "anchor").close()
    with cks.serve(home / "store") as url:
        yield url


@pytest.fixture(scope="module")
def store(home, url):
    with cks.Store(url, client_dir=home / "client") as store:
        store.create_user(USER, PASSWORD, "reset").gen_key(label="work")
        yield store


def run(home, *arguments):
    (app := typer.Typer()).command()(page_command)
    return CliRunner().invoke(app, [*map(str, arguments), "--client-dir", str(home / "client")])


def test_a_delegates_uses_run_out_at_once_and_are_on_the_owners_audit_page(page, url, store):
    bob = store.create_user("bob", "bob's password", "reset")
    sign_in(page, url, USER, PASSWORD)
    press(page, "Delegate work")
    page.get_by_label("To user").fill("bob")
    page.get_by_label("Uses from now").fill("3")
    press(page, "Save")
    expect(card(page, "work")).to_contain_text("3 uses left")

    (key,) = bob.overview().keys
    with ThreadPoolExecutor(8) as threads:
        tries = [threads.submit(bob.sign, key, bytes([number])) for number in range(8)]
    assert sum(each.exception() is None for each in tries) == 3
    assert sum(isinstance(each.exception(), cks.PolicyRefused) for each in tries) == 5

    press(page, "Log of work")
    uses = rows(page).filter(has=page.locator(".who", has_text="bob"))
    expect(uses).to_have_count(8)
    expect(uses.filter(has_text="Refused your delegation has no uses left")).to_have_count(5)
    expect(uses.filter(has_text="sha256")).to_have_count(3)
    press(page, "Keys")
    expect(card(page, "work")).to_contain_text("no uses left")


def test_a_quote_from_swtpm_is_verified(page, tmp_path):
    needs_backend("swtpm")
    with cks.Store.create(tmp_path / "store", tmp_path / "anchor", anchor="swtpm") as store:
        identity = store.identity()
    with cks.serve(tmp_path / "store") as url:
        page.goto(url)
        expect(page.get_by_label("Password")).to_be_enabled()
    assert page.inner_text("#fingerprint").replace(" ", "") == identity.fingerprint
    assert page.inner_text("#measurement").replace(" ", "") == identity.enclave


def test_a_standalone_copy_works_from_a_file_and_loads_nothing(page, home, url, store):
    done = run(home, url, "--out", file := home / "my keys.html", "--json")
    assert json.loads(done.stdout)["fingerprint"] == store.identity().fingerprint
    fetched = []
    page.route("http://**/*", lambda route: (fetched.append(route.request.url), route.continue_()))
    sign_in(page, file.as_uri(), USER, PASSWORD)
    expect(card(page, "work")).to_be_visible()
    assert {each.partition("?")[0] for each in fetched} == {
        f"{url}/cks/v1/attest",
        f"{url}/cks/v1/call",
    }
    press(page, "Sign out")
    expect(page.get_by_text("pinned in this file")).to_be_visible()
    expect(alert(page)).to_have_count(0)


def test_the_command_refuses_bad_input_and_writes_nothing(home, url, tmp_path):
    out = tmp_path / "page.html"
    for arguments, kind, words in [
        ([home / "store"], InputError, "needs the store's URL"),
        ([url, "--fingerprint", "12"], InputError, "64 hexadecimal digits"),
        ([url, "--fingerprint", "1" * 64], cks.BadQuote, "another store"),
        ([url, "--enclave", "1" * 64], cks.BadQuote, "do not trust"),
    ]:
        error = run(home, *arguments, "--out", out).exception
        assert isinstance(error, kind)
        assert words in str(error)
    assert not out.exists()
    out.write_text("mine")
    assert "--force" in str(run(home, url, "--out", out).exception)
    assert run(home, url, "--out", out, "--force").exit_code == 0
    assert url in out.read_text("utf-8")


def test_the_page_has_strict_headers(url):
    response = httpx.get(url, trust_env=False)
    policy = response.headers["content-security-policy"]
    for part in ("default-src", "form-action", "base-uri", "frame-ancestors"):
        assert f"{part} 'none'" in policy
    assert "unsafe" not in policy
    assert response.headers["content-type"] == "text/html; charset=utf-8"
    assert response.headers["x-content-type-options"] == "nosniff"
    assert response.headers["cache-control"] == "no-store"
