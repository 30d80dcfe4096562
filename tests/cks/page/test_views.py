"""Keys, delegations and the audit log."""

import hashlib
from datetime import datetime

import pytest
from playwright.sync_api import expect

from cks.page.steps import alert, card, press, rows, sign_in
from pinfold.cks import Policy, PolicyRefused

LATER = int(datetime.fromisoformat("2100-01-02T03:04+05:30").timestamp())
MARKUP = '<img src=x onerror="document.title=1">'


def test_own_group_and_delegated_keys_are_listed_with_policies_and_locks(page, bed):
    alice, bob = bed.alice, bed.bob
    alice.lock(alice.gen_key(label="vault", policy=Policy(operations=["decrypt"])), LATER)
    bob.delegate(bob.gen_key(label="lent"), "alice", Policy(uses=1, expires=LATER))
    bob.create_group("team")
    bob.gen_key(label="release", group="team")
    bob.add_members("team", "alice", Policy(uses=1234))
    sign_in(page, bed.url)
    expect(page.locator("#keys h2")).to_have_text(["Your keys", "@team member", "Delegated to you"])
    expect(card(page, "vault")).to_contain_text("Locked until 2100-01-02 03:04")
    expect(card(page, "vault")).to_contain_text("decrypt only")
    expect(card(page, "lent")).to_contain_text("1 use leftuntil 2100-01-02 03:04")
    expect(card(page, "release")).to_contain_text("1,234 uses left")
    expect(page.get_by_role("button", name="Delegate")).to_have_count(2)


def test_a_delegation_is_added_changed_and_ended_by_keyboard(page, bed):
    def delegates():
        return bed.alice.key("work").delegates

    sign_in(page, bed.url)
    for key in ("Tab", "Tab", "Tab", "Enter", *"bob", "Tab", "Tab", "Space", "Tab", "5", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Delegate work")).to_be_focused()
    expect(card(page, "work")).to_contain_text("5 uses left")
    assert delegates() == {"bob": Policy(operations=["sign"], uses=5)}

    press(page, "Change the delegation of work to bob")
    page.get_by_label("Expires").fill("2100-01-02T03:04")
    page.get_by_label("Uses from now").fill("")
    page.keyboard.press("Enter")
    expect(card(page, "work")).to_contain_text("until 2100")
    assert delegates() == {"bob": Policy(operations=["sign"], expires=LATER)}

    press(page, "End the delegation of work to bob")
    page.keyboard.press("Escape")
    assert delegates()
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("Ended the delegation")).to_be_visible()
    assert not delegates()


def test_a_delegation_that_is_refused_says_why_and_stays_open(page, bed):
    bed.alice.set_policy("work", Policy(operations=["sign"], uses=2))
    sign_in(page, bed.url)
    press(page, "Delegate work")
    expect(page.get_by_label("Decrypt")).to_be_disabled()
    for user, uses, expires, words in [
        ("nobody", "", "", "no user 'nobody'"),
        ("bob", "3", "", "more uses than its key's 2"),
        ("bob", "", "2001-01-01T00:00", "expiry has passed"),
        (" ", "", "", "name is empty"),
    ]:
        page.get_by_label("To user").fill(user)
        page.get_by_label("Uses from now").fill(uses)
        page.get_by_label("Expires").fill(expires)
        press(page, "Save")
        expect(alert(page)).to_contain_text(words)
    assert not bed.alice.key("work").delegates


def test_a_change_starts_from_the_uses_that_are_left_now(page, bed):
    bed.alice.delegate("work", "bob", Policy(uses=5, expires=LATER + 7))
    sign_in(page, bed.url)
    bed.bob.sign(bed.key, b"")
    press(page, "Change the delegation of work to bob")
    expect(page.get_by_label("Uses from now")).to_have_value("4")
    press(page, "Save")
    expect(page.get_by_text("Saved the delegation")).to_be_visible()
    assert bed.alice.key("work").delegates == {"bob": Policy(uses=4, expires=LATER + 7)}


def test_the_log_is_paged_and_filtered(page, bed):
    old = bed.alice.gen_key(label="old", policy=Policy(uses=0))
    with pytest.raises(PolicyRefused):
        bed.alice.sign(old, b"")
    bed.wait(3600)  # to 14:30 in the browser's zone
    for _ in range(210):  # more than one reply holds
        bed.alice.sign("work", b"data")
    bed.wait(3600)
    bed.alice.delete_key(old)
    sign_in(page, bed.url)
    press(page, "Audit log")
    expect(rows(page)).to_have_count(25)
    rows(page).nth(1).locator("summary").click()
    expect(rows(page).nth(1).get_by_text(hashlib.sha256(b"data").hexdigest())).to_be_visible()
    for start in range(26, 215, 25):
        page.get_by_role("button", name="Older").press("Enter")
        expect(page.locator("#range")).to_contain_text(f"Entries {start} to")
    expect(rows(page).last).to_contain_text("Create account")
    expect(page.get_by_role("button", name="Newer")).to_be_focused()

    page.get_by_label("Refusals only").check()
    expect(rows(page)).to_have_class(["refused"])
    page.get_by_label("Refusals only").uncheck()
    page.get_by_label("Key", exact=True).select_option(old.key_id)
    expect(rows(page).locator(".action")).to_have_text(["Delete key", "Sign", "Generate key"])
    page.get_by_label("To", exact=True).fill("2027-01-15T13:30")
    expect(rows(page).locator(".action")).to_have_text(["Sign", "Generate key"])
    page.get_by_label("From", exact=True).fill("2027-01-15T13:31")
    expect(page.get_by_text("No entries match")).to_be_visible()


def test_a_groups_log_is_offered_to_its_admin_only(page, bed):
    bed.alice.create_group("team")
    key = bed.alice.gen_key(label="release", group="team")
    bed.alice.add_members("team", "bob")
    bed.bob.sign(key, b"")
    sign_in(page, bed.url)
    press(page, "Audit log")
    page.get_by_label("Log of", exact=True).select_option("@team")
    actions = ["Sign", "Add members", "Generate key", "Create group"]
    expect(rows(page).locator(".action")).to_have_text(actions)
    sign_in(page, bed.url, "bob")
    press(page, "Log of release")
    expect(rows(page).locator(".action")).to_have_text(["Sign"])
    expect(page.get_by_label("Log of", exact=True)).to_be_hidden()


def test_names_and_labels_stay_text_and_fit_a_phone(page, bed):
    names = [MARKUP, "__proto__", "\u2069\u202eevil\u2029x", "W" * 200]
    for name in names:
        user = bed.store().create_user(name, "password", "reset")
        user.delegate(user.gen_key(label=name), "alice")
        user.create_group(name)
        user.add_members(name, "alice", admin=True)
        bed.alice.delegate("work", name)
        user.sign(bed.key, b"")
    shown = [MARKUP, "__proto__", "[U+2069][U+202E]evil[U+2029]x", "W" * 200]

    def check():
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        assert not {"\u202e", "\u2029"} & set(page.text_content("main"))

    page.set_viewport_size({"width": 320, "height": 640})
    sign_in(page, bed.url)
    expect(card(page, "work").locator("li bdi")).to_have_text(shown)
    expect(page.locator("h3 bdi")).to_have_text(["work", *shown])
    check()
    press(page, "Log of work")
    expect(rows(page).filter(has_text="sha256").locator(".who > bdi")).to_have_text(shown[::-1])
    check()
