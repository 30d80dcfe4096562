"""Each page's examples run, in order, in one folder."""

import pytest

from manual.pages import PAGES, Block
from manual.session import session_in

WITH_EXAMPLES = [page for page in PAGES if any(block.runs for block in page.blocks)]


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.path.stem)
def test_a_reader_follows(page, tmp_path_factory):
    with session_in(tmp_path_factory.mktemp("page")) as session:  # short, for gpg's sockets
        for block in page.blocks:
            session.follow(block)


def test_a_page_skips_by_the_name_of_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.delenv("PINFOLD_EVERY_BACKEND", raising=False)
    with session_in(tmp_path) as session:
        monkeypatch.setenv("PATH", str(tmp_path))
        with pytest.raises(pytest.skip.Exception, match="gnupg"):
            session.follow(Block(7, "sh", "false", {"needs": "gnupg"}))
        monkeypatch.undo()


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("sh", "false\ntrue"),
        ("sh", "false | cat"),
        ("sh", "echo one  # prints: two"),
        ("sh", "echo refused  # fails: refused"),
        ("sh", "read -r secret"),
        ("sh", "true  # keeps running"),
        ("sh", "sh -c 'echo Mounted it; exit 3'  # keeps running"),
        ("python", "print(1)  # prints: 2"),
    ],
)
def test_an_example_that_is_wrong_fails(tmp_path, language, code):
    with pytest.raises(AssertionError, match="line 7"), session_in(tmp_path) as session:
        session.follow(Block(7, language, code))
