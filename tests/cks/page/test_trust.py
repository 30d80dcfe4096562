"""What the page checks before it sends a password, and who else may read a store's answers."""

import base64
import json

import httpx
import pytest
from playwright.sync_api import expect

from cks.page.steps import alert, card, press, sign_in, submit
from pinfold.cks.page import document
from pinfold.cks.testbed import MEASUREMENT, Testbed
from pinfold.hardware.enclave.platform import AnchorPlatform
from support import flip


def attest_with(page, evidence):
    page.unroute_all()
    page.route("**/attest*", lambda route: route.fulfill(body=evidence))


def bad_quotes(bed):
    machine = bed.machines[0]
    good = json.loads(machine.host.attest())
    said = base64.b64decode(good["data"])

    def flipped(field):
        damaged = base64.b64encode(flip(base64.b64decode(good[field]))).decode()
        return json.dumps(good | {field: damaged})

    platform = AnchorPlatform(machine.anchor, MEASUREMENT)
    no_point = json.loads(said) | {"channel_key": base64.b64encode(b"\4" * 65).decode()}
    yield "not JSON", "does not parse"
    yield flipped("signature"), "not signed by"
    yield flipped("statement"), "not signed by"
    yield flipped("data"), "another nonce"
    yield flipped("measurement"), "another nonce"
    yield AnchorPlatform(machine.anchor, b"\1" * 32).quote(said), "do not trust"
    yield AnchorPlatform(Testbed(1).machines[0].anchor, MEASUREMENT).quote(said), "not one of"
    yield platform.quote(said.replace(b'"report"', b'"locked"')), "something else"
    yield platform.quote(json.dumps(no_point).encode()), "does not parse"
    yield Testbed(instances=3).machines[0].card(), "before the store met"


def copy_of(bed, url, folder):
    copy = document.standalone(url, bed.store().identity().fingerprint, MEASUREMENT.hex())
    (folder / "copy.html").write_text(copy.html, "utf-8")
    return (folder / "copy.html").as_uri()


def test_a_bad_quote_stops_the_page_before_it_takes_a_password(page, bed):
    for evidence, words in bad_quotes(bed):
        attest_with(page, evidence)
        page.goto(bed.url)
        expect(alert(page)).to_contain_text(words)
        expect(page.get_by_label("Password")).to_be_disabled()
    assert not page.calls
    page.unroute_all()
    press(page, "Check again")
    expect(page.get_by_label("Password")).to_be_enabled()


def test_a_stale_quote_is_fetched_again_and_must_be_the_same_stores(page, bed):
    sign_in(page, bed.url)
    bed.alice.gen_key(label="second")
    bed.machines[0].restart()
    press(page, "Refresh")
    expect(card(page, "second")).to_be_visible()
    assert len(page.calls) == 3

    bed.machines[0].restart()
    attest_with(page, Testbed(1).machines[0].host.attest())
    press(page, "Refresh")
    expect(alert(page)).to_contain_text("This is another store")
    expect(page.get_by_label("Password")).to_be_disabled()
    assert len(page.calls) == 4
    assert page.calls[3][:9] == page.calls[2][:9], "it was sealed for the first store's key"


def test_a_fingerprint_is_remembered_and_can_be_typed(page, bed):
    page.goto(bed.url)
    expect(page.get_by_text("First visit")).to_be_visible()
    page.reload()
    expect(page.get_by_text("same fingerprint as on your last visit")).to_be_visible()

    page.get_by_label("fingerprint that you were given").fill("1" * 64)
    press(page, "Compare")
    expect(alert(page)).to_contain_text("This is another store")
    page.reload()
    expect(alert(page)).to_contain_text("not 1111")

    other = Testbed(1, instances=3, time_server=True)
    attest_with(page, other.machines[0].host.attest())
    page.reload()
    expect(alert(page)).to_contain_text("This is another store")
    page.get_by_label("fingerprint that you were given").fill("12")
    press(page, "Compare")
    expect(page.get_by_text("64 hexadecimal digits")).to_be_visible()
    typed = bytes.fromhex(other.store().identity().fingerprint).hex(":").upper()
    page.get_by_label("fingerprint that you were given").fill(typed)
    press(page, "Compare")
    expect(page.get_by_text("3 instances, a time server")).to_be_visible()
    page.reload()
    expect(page.get_by_label("Password")).to_be_enabled()


def test_the_password_is_neither_kept_nor_sent_in_the_clear(page, bed):
    sign_in(page, bed.url)
    kept = page.evaluate("[Object.values(localStorage), sessionStorage.length, document.cookie]")
    assert kept == [[bed.store().identity().fingerprint], 0, ""]
    assert page.input_value("#password") == ""
    (call,) = page.calls
    assert b"alice" not in call
    assert len(call) == 9 + 65 + 256 + 16
    press(page, "Sign out")
    assert bed.key.key_id not in page.content()


def test_without_scripts_no_form_can_send_anything(context, bed):
    with context.browser.new_context(java_script_enabled=False) as plain:
        (page := plain.new_page()).goto(bed.url)
        expect(page.get_by_label("Password")).to_be_disabled()
        expect(page.locator("input[name], form:not([method=dialog])")).to_have_count(0)


def test_a_forged_reply_or_error_does_not_pass_for_the_enclaves(page, bed):
    page.goto(bed.url)
    forged = {"error": "CodeNeeded", "message": "<b>hello</b>", "retry": False}
    for answer, words in [
        ({"body": bytes(272)}, "not the enclave's answer"),
        ({"status": 409, "json": forged}, "The server says: <b>hello</b>"),
        ({"status": 502, "body": "<html>"}, "HTTP status 502"),
        ({"status": 503, "json": forged | {"error": "StaleQuote"}}, "The server says"),
    ]:
        page.route("**/call", lambda route, _, answer=answer: route.fulfill(**answer))
        submit(page, "alice", "alice's password")
        expect(alert(page)).to_contain_text(words)
    assert len(page.calls) == 3 + 3


def test_a_copy_reads_errors_too(page, bed, tmp_path):
    sign_in(page, copy_of(bed, bed.url, tmp_path))
    bed.alice.gen_key(label="second")
    bed.machines[0].restart()
    press(page, "Refresh")
    expect(card(page, "second")).to_be_visible()


def test_a_copy_takes_no_other_store(page, bed, tmp_path):
    page.goto(copy_of(Testbed(1), bed.url, tmp_path))
    expect(alert(page)).to_contain_text("not the store that this copy was made for")
    headers, evidence = {"access-control-allow-origin": "*"}, bed.machines[0].host.attest()
    page.route("**/attest*", lambda route: route.fulfill(body=evidence, headers=headers))
    press(page, "Check again")
    expect(alert(page)).to_contain_text("This is another store")
    expect(page.get_by_label("Password")).to_be_disabled()


def test_only_a_file_that_knows_the_fingerprint_may_read_answers(bed, serve_bed):
    right = bed.store().identity().fingerprint

    def allowed(route, origin, fingerprint):
        query, headers = {"fingerprint": fingerprint}, {"origin": origin}
        response = http.post(f"{bed.url}/cks/v1/{route}", params=query, headers=headers)
        return response.status_code, response.headers.get("access-control-allow-origin")

    with httpx.Client(trust_env=False, verify=False) as http:
        assert allowed("call", "null", right) == (503, "null")
        assert allowed("attest", "null", right) == (200, "null")
        assert allowed("card", "null", right) == (200, None)
        assert allowed("attest", "https://example.com", right) == (200, None)
        for wrong in ("", "0" * 64, "é"):
            assert allowed("attest", "null", wrong) == (200, None)
        serve_bed(bed, rate=1)
        assert (429, "null") in [allowed("attest", "null", right) for _ in range(3)]


@pytest.mark.parametrize(
    ("url", "source"),
    [
        ("https://keys.example:8472/a</script>", "https://keys.example:8472"),
        ("http://[::1]:8472", "http:"),
    ],
)
def test_a_copy_may_reach_only_its_store(url, source):
    copy = document.standalone(url, "0" * 64, "1" * 64)
    assert f"connect-src {source};" in copy.html
    assert "a</script>" not in copy.html
