"""The extension in headless Chromium, from a site's page to a vault and its log."""

import io
import json
import shutil
import struct
import threading
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from pinfold.errors import InputError, PinfoldError
from pinfold.larch import LogWarning, Vault
from pinfold.larch.browser import host
from pinfold.larch.browser.installer import install
from support import describe, needs
from support.website import RP_ID, Website

CHROMIUM = shutil.which("chromium")
NOT_ALLOWED = "NotAllowedError: The operation either timed out or was not allowed."
BARE_LOGIN = "navigator.credentials.get({publicKey: {challenge: new Uint8Array(16)}})"
MARKUP = "<b>bob</b>"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("browser") / """it's "my" $HOME é"""
    home.mkdir()
    return home


@pytest.fixture(scope="module")
def vault(home):
    return Vault.enroll(home / "vault", logs=[home / "log"], presignatures=20)


@pytest.fixture(scope="module")
def site(vault):
    """Alice and Bob have registered there, from Python."""
    with Website() as site:
        for user in ("alice", MARKUP):
            site.register_complete(vault.add_fido2(site.register_begin(user), site.origin))
        threading.Thread(target=site.serve_forever, args=[0.05], daemon=True).start()
        yield site
        site.shutdown()


@pytest.fixture(scope="module")
def browser(home, vault):
    needs(CHROMIUM, "chromium")
    extension = install(home / "vault", profile=home / "profile").extension
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch_persistent_context(
            home / "profile",
            executable_path=CHROMIUM,
            ignore_default_args=["--disable-extensions"],
            args=[f"--load-extension={extension}"],
        )
        if not browser.service_workers:
            browser.wait_for_event("serviceworker")
        yield browser
        browser.close()


@pytest.fixture
def page(browser, site):
    page = browser.pages[0]
    page.goto(site.origin)
    yield page
    assert browser.pages == [page], "a window was left open"


def outcome(frame, call="pending"):
    """What a promise in the page comes to."""
    return frame.evaluate(f"{call}.catch((error) => `${{error.name}}: ${{error.message}}`)")


@contextmanager
def asked(frame, call):
    """Starts a call in a page or a frame, and gives the extension's window, which must close."""
    with getattr(frame, "page", frame).context.expect_page() as opened:
        frame.evaluate(f"void (window.pending = {call}).catch(() => {{}})")
    window = opened.value
    expect(window.locator("#origin")).to_contain_text("Asked by")
    yield window
    if not window.is_closed():
        window.wait_for_event("close")


def press(window, label):
    """As a click, which Playwright could report as failed if the window closed under it."""
    button = window.get_by_role("button", name=label)
    expect(button).to_be_enabled()
    button.evaluate("(button) => void setTimeout(() => button.click())")


def logins(vault):
    return [record.site for record in vault.audit()]


def test_python_logs_in_with_no_browser(site, vault):
    before = logins(vault)
    assert site.login_complete(vault.fido2(site.login_begin("alice"), site.origin)) == "alice"
    assert logins(vault) == [*before, RP_ID]


def test_a_page_registers_and_logs_in_and_the_log_has_it(page, site, vault):
    before = logins(vault)
    with asked(page, "register('carol')") as window:
        expect(window.get_by_role("heading")).to_have_text(f"Register with {RP_ID}?")
        expect(window.locator("#origin")).to_have_text(f"Asked by {site.origin}")
        expect(window.locator("#user")).to_have_text("carol")
        press(window, "Approve")
    assert outcome(page) == "carol"
    assert page.evaluate("""async () => {
        const { response } = credential;
        const curve = { name: "ECDSA", namedCurve: "P-256" };
        await crypto.subtle.importKey("spki", response.getPublicKey(), curve, true, ["verify"]);
        return [
            credential instanceof PublicKeyCredential,
            response instanceof AuthenticatorAttestationResponse,
            [credential.rawId, response.attestationObject, response.getAuthenticatorData()]
                .every((member) => member instanceof ArrayBuffer),
            response.getPublicKeyAlgorithm(),
            response.getTransports(),
            credential.getClientExtensionResults(),
        ];
    }""") == [True, True, True, -7, ["internal"], {"credProps": {"rk": True}}]

    with asked(page, "logIn('carol')") as window:
        expect(window.locator(".user")).to_have_text(["carol"])
        press(window, "Approve")
    assert outcome(page) == "carol"
    assert page.evaluate("credential.response instanceof AuthenticatorAssertionResponse")
    assert page.evaluate("new TextDecoder().decode(credential.response.userHandle)") == "carol"
    assert logins(vault) == [*before, RP_ID]


def test_the_user_picks_among_discoverable_accounts(page):
    with asked(page, "logIn(null)") as window:
        assert window.locator(".user").all_inner_texts()[-2:] == [MARKUP, "alice"]
        window.get_by_role("radio", name="alice").check()
        press(window, "Approve")
    assert outcome(page) == "alice"


def test_without_approval_a_page_cannot_tell_whether_an_account_exists(page, vault):
    before = logins(vault), len(vault.accounts())
    with asked(page, "logIn('alice')") as window:
        press(window, "Decline")
    assert outcome(page) == NOT_ALLOWED
    with asked(page, BARE_LOGIN) as window:
        expect(window.get_by_role("alert")).to_contain_text("no account")
        expect(window.get_by_role("button", name="Approve")).to_be_disabled()
        window.close()
    assert outcome(page) == NOT_ALLOWED
    with asked(page, "register('alice')") as window:
        press(window, "Decline")
    assert outcome(page) == NOT_ALLOWED
    with asked(page, "register('alice')") as window:
        press(window, "Approve")
    assert outcome(page).startswith("InvalidStateError")
    assert (logins(vault), len(vault.accounts())) == before


def test_a_page_cannot_choose_its_origin_or_approve_for_itself(page, site):
    page.goto(site.at("localhost"))
    assert outcome(page, "logIn('alice')").startswith("SecurityError")
    assert outcome(page, "register('dave')").startswith("SecurityError")
    request = {"id": "x", "ceremony": "get", "options": site.login_begin("alice")}
    request |= {"origin": site.origin, "step": "approve", "choice": "approve"}
    reply = page.evaluate(
        """(request) => new Promise((resolve) => {
            addEventListener("pinfold-reply-x", ({ detail }) => resolve(JSON.parse(detail)));
            dispatchEvent(new CustomEvent("pinfold-request", { detail: JSON.stringify(request) }));
        })""",
        request,
    )
    assert reply == {"error": "SecurityError"}


def embed(frame, url, **attributes):
    element = frame.evaluate_handle(
        """(attributes) => new Promise((resolve) => {
            const frame = Object.assign(document.createElement("iframe"), attributes);
            frame.onload = () => resolve(frame);
            document.body.append(frame);
        })""",
        {"src": url, "allow": "publickey-credentials-get *", **attributes},
    )
    return element.content_frame()


def test_only_frames_of_the_pages_own_origin_may_ask(page, site):
    with asked(embed(page, site.origin), "logIn('alice')") as window:
        press(window, "Decline")
    foreign = embed(page, site.at("other.localhost"))
    nested = embed(foreign, f"{site.origin}/nested")
    for frame in (foreign, nested, embed(page, site.origin, sandbox="allow-scripts")):
        assert outcome(frame, BARE_LOGIN) == NOT_ALLOWED
    for path in ("sandboxed", "forbidden"):
        page.goto(f"{site.origin}/{path}")
        assert outcome(page, BARE_LOGIN) == NOT_ALLOWED


def test_an_abort_a_timeout_or_leaving_the_page_closes_the_window(page):
    assert outcome(page, "logIn('alice', {}, {signal: AbortSignal.abort()})").startswith("Abort")
    page.evaluate("window.controller = new AbortController()")
    with asked(page, "logIn('alice', {}, {signal: controller.signal})"):
        page.evaluate("controller.abort(new RangeError('enough'))")
    assert outcome(page) == "RangeError: enough"

    page.evaluate("() => { setTimeout = (fire, wait) => void (window.timer = { fire, wait }); }")
    with asked(page, "logIn('alice', {timeout: 45000})"):
        assert page.evaluate("timer.fire(), timer.wait") == 45000
    assert outcome(page) == NOT_ALLOWED

    with asked(page, "logIn('alice')"):
        page.goto(f"{page.url}elsewhere")


def test_the_user_sees_why_the_vault_failed_and_the_page_does_not(page, home):
    with asked(page, "logIn('alice')") as window:
        (home / "vault").rename(home / "moved")
        try:
            window.get_by_role("button", name="Approve").click()
            expect(window.get_by_role("alert")).to_contain_text(str(home / "vault"))
        finally:
            (home / "moved").rename(home / "vault")
        press(window, "Decline")
    assert outcome(page) == NOT_ALLOWED


def test_the_window_shows_the_vaults_warnings(page, vault, tmp_path):
    vault.add_device(tmp_path / "phone", name=MARKUP).replenish(1)
    with asked(page, "logIn('alice')") as window:
        expect(window.locator("#warnings")).to_contain_text(f"{MARKUP}' asks for new presignatures")
        press(window, "Decline")
    with pytest.warns(LogWarning):
        vault.revoke(MARKUP)


def test_malformed_options_are_type_errors(page):
    for challenge in ("'text'", "new Uint8Array(20000)", "new Uint8Array(200000)"):
        call = f"navigator.credentials.get({{publicKey: {{challenge: {challenge}}}}})"
        assert outcome(page, call).startswith("TypeError")


def test_the_browsers_own_authenticators_still_work(page, browser, vault):
    devtools = browser.new_cdp_session(page)
    devtools.send("WebAuthn.enable")
    key = {"protocol": "ctap2", "transport": "internal", "hasResidentKey": True}
    key |= {"hasUserVerification": True, "isUserVerified": True}
    devtools.send("WebAuthn.addVirtualAuthenticator", {"options": key})
    selection = "{authenticatorSelection: {userVerification: 'required', residentKey: 'required'}}"
    with asked(page, f"register('erin', {selection})") as window:
        expect(window.get_by_role("alert")).to_contain_text("requires user verification")
        press(window, "Use the browser instead")
    assert outcome(page) == "erin"
    assert "erin" not in [account.user for account in vault.accounts()]

    assert outcome(page, "logIn(null, {}, {mediation: 'conditional'})") == "erin"
    password = "navigator.credentials.create({password: {id: 'erin', password: 'p'}})"
    assert outcome(page, f"{password}.then((made) => made.type)") == "password"
    devtools.detach()


def test_the_host_checks_the_origin_at_every_step_and_outlives_bad_messages(home, site, vault):
    before = logins(vault)
    good = {"version": 1, "step": "check", "ceremony": "get", "origin": site.origin}
    good |= {"options": site.login_begin("alice")}
    foreign = good | {"origin": site.at("other.localhost")}
    requests = [[], {"version": 2}, foreign | {"step": "accounts"}, foreign | {"step": "approve"}]
    messages = [b"\xff", *(json.dumps(request).encode() for request in [*requests, good])]
    incoming = b"".join(struct.pack("=I", len(message)) + message for message in messages)
    outgoing = io.BytesIO()
    with pytest.raises(InputError, match="over the limit"):
        host.serve(home / "vault", io.BytesIO(incoming + b"\xff" * 4), outgoing)
    outgoing.seek(0)
    replies = [json.loads(outgoing.read(*struct.unpack("=I", outgoing.read(4)))) for _ in messages]
    assert replies[:2] == [{"error": "TypeError"}] * 2
    assert "another version" in replies[2]["problem"]
    assert all("may not speak for" in reply["problem"] for reply in replies[3:5])
    assert replies[5] == {"site": RP_ID}
    assert logins(vault) == before


@pytest.mark.usefixtures("vault")
def test_the_installer_can_be_repeated_and_replaces_nothing(home, tmp_path):
    places = {"profile": tmp_path / "profile", "out": tmp_path / "out"}
    with pytest.raises(PinfoldError):
        install(tmp_path / "no vault", **places)
    assert not list(tmp_path.iterdir())

    paths = install(home / "vault", **places)
    assert install(home / "vault", **places) == paths
    paths.manifest.write_text("the user's own")
    paths.launcher.unlink()
    before = describe(tmp_path)
    with pytest.raises(InputError, match=r"larch\.json exists and differs"):
        install(home / "vault", **places)
    assert describe(tmp_path) == before


@pytest.mark.usefixtures("vault")
def test_the_installer_finds_the_browsers_folder(home, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    with pytest.raises(InputError, match="give --profile"):
        install(home / "vault")
    data = tmp_path / "google-chrome"
    (data / "Default").mkdir(parents=True)
    (data / "Default/Preferences").touch()
    (data / "Local State").touch()
    paths = install(home / "vault")
    assert paths.manifest.parent == data / "NativeMessagingHosts"
    assert install(home / "vault", profile=data / "Default") == paths
