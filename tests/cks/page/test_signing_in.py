"""Passwords, the back-off and the second factor."""

import json
import sys
import unicodedata

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from playwright.sync_api import expect

from cks.page.steps import alert, card, press, sign_in, submit
from pinfold.common.pins import canonical_pin
from pinfold.common.text import canonical_text
from pinfold.errors import InputError

SPELL = """(json) => JSON.stringify(JSON.parse(json).map((text) =>
  [canonicalPassword, canonicalName].map((spell) => {
    try { return spell(text); } catch { return null; }
  })))"""


def in_python(text):
    for spell in (lambda: canonical_pin(text).decode(), lambda: canonical_text(text, "", 1, 200)):
        try:
            yield spell()
        except InputError:
            yield None


def test_every_character_is_spelt_as_python_spells_it(page, bed):
    chars = [chr(number) for number in range(sys.maxunicode + 1)]
    chars = [char for char in chars if unicodedata.category(char) not in ("Cn", "Co", "Cs")]
    odd = [char for char in chars if unicodedata.category(char)[0] in "CZ"]
    rest = "".join(char for char in chars if unicodedata.category(char)[0] not in "CZ")
    texts = [rest[at : at + 50] for at in range(0, len(rest), 50)]
    texts += [text for char in odd for text in (char, f"{char}a{char}", f"e{char}\u0301")]
    texts += ["", "\ud800", "a\udc00", "\u00a8a", "\u1100\u1161\u11a8", "\ufdfa" * 57]
    texts += ["\U0001f511" * size for size in (200, 201, 1024, 1025)]
    page.goto(bed.url)
    spelt = json.loads(page.evaluate(SPELL, json.dumps(texts)))
    assert [t for t, got in zip(texts, spelt, strict=True) if got != [*in_python(t)]] == []


def test_a_wrong_password_shows_the_back_off(page, bed):
    bed.store().create_user("carol", "right", "reset", backoff=3600)
    page.goto(bed.url)
    submit(page, "carol", "wrong")
    expect(alert(page)).to_have_text("Unknown user or wrong password.")
    expect(page.get_by_role("timer")).to_contain_text("The next try is in 3,")
    expect(page.get_by_label("Password")).to_be_focused()
    submit(page, "carol", "right")
    expect(alert(page)).to_have_text("The last try was wrong.")
    bed.wait(3600)
    submit(page, "carol", "right")
    expect(page.get_by_text("You have none yet")).to_be_visible()


def test_a_short_back_off_is_waited_out(page, bed):
    page.goto(bed.url)
    submit(page, "alice", "wrong")
    expect(alert(page)).to_be_visible()
    with page.expect_response("**/call"):
        submit(page, "alice", "alice's password")
    bed.wait(1)
    expect(card(page, "work")).to_be_visible()
    assert len(page.calls) >= 3


def test_the_second_factor_is_asked_for_and_again_when_it_lapses(page, bed):
    app = TOTP(bytes(20), 6, SHA1(), 30)

    def enter(code):
        page.get_by_label("One-time code").fill(code)
        press(page, "Continue")

    bed.alice.enable_second_factor(bytes(20), used := app.generate(bed.time).decode())
    page.goto(bed.url)
    submit(page, "alice", "alice's password")
    press(page, "Cancel")
    expect(page.get_by_label("Password")).to_be_focused()
    submit(page, "alice", "alice's password")
    enter("12345")
    expect(alert(page)).to_have_text("A one-time code has six digits.")
    enter(used)
    expect(alert(page)).to_contain_text("wrong, or has been used")
    bed.wait(30)
    enter(" ".join(app.generate(bed.time).decode()))
    press(page, "Delegate work")
    page.get_by_label("To user").fill("bob")
    bed.wait(901)
    press(page, "Save")
    enter(app.generate(bed.time).decode())
    expect(page.get_by_text("Saved the delegation")).to_be_visible()
    assert len(bed.bob.overview().keys) == 1


def test_a_password_that_has_been_reset_is_tried_only_once(page, bed):
    sign_in(page, bed.url)
    bed.store().reset_password("alice", "reset", "new password")
    press(page, "Audit log")
    expect(alert(page)).to_contain_text("no longer works")
    assert len(page.calls) == 2
