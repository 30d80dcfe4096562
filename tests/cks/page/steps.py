"""What a user does in the page."""

from playwright.sync_api import expect


def submit(page, user, password):
    page.get_by_label("Name", exact=True).fill(user)
    page.get_by_label("Password").fill(password)
    page.get_by_label("Password").press("Enter")


def sign_in(page, url, user="alice", password=None):
    page.goto(url)
    submit(page, user, password or f"{user}'s password")
    expect(page.get_by_role("heading", name="Your keys")).to_be_visible()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def alert(page):
    """The one that says something."""
    return page.locator("[role=alert]:not(:empty):visible")


def card(page, label):
    return page.get_by_role("article").filter(has=page.get_by_role("heading", name=label))


def rows(page):
    return page.locator("#entries tr")
