"""The manual names only what exists, and hides no example. tests/manual runs the examples."""

import ast
import pkgutil
import re
from functools import cache
from urllib.parse import unquote

import msgspec
import pytest

from manual import commands
from manual.pages import PAGES, Page
from manual.session import NEEDS, PORT
from support import ROOT

REASONS = "hardware", "network", "long", "make"
SOURCES = "src", "backends", "experiments", "tests", "firmware_shim", "Makefile"
BASES = "", "src/pinfold", "tests/safetypin", "firmware_shim"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def calls_in(block):
    steps = block.steps if block.language == "sh" else ()
    return [words for step in steps for words in commands.calls(step.code)]


def faults_of_block(block, page):
    if unknown := block.marks.keys() - {"needs", "not-run", "file", "loads", "internals"}:
        yield f"unknown marks {unknown}"
    if unknown := set(block.marks.get("needs", "").split(",")) - {"", *NEEDS}:
        yield f"unknown needs {unknown}"
    if block.marks.get("not-run", REASONS[0]) not in REASONS:
        yield f"the reason for not running it is one of {REASONS}"
    if "file" in block.marks:
        later = [each.code for each in page.blocks if each.runs and each.line > block.line]
        if not any(block.marks["file"] in code for code in later):
            yield "no example reads this file"
    elif block.language == "json" and "loads" in block.marks:
        msgspec.json.decode(block.code, type=pkgutil.resolve_name(block.marks["loads"]))
    elif block.language == "text":
        if re.search(r"(?m)^[$ ]*(pinfold|make|python|pip) ", block.code):
            yield "a command is marked as text"
    elif block.language == "python":
        yield from faults_of_imports(block, page)
    elif block.language != "sh":
        yield "a block is fenced as sh, python or text, or has file= or loads="
    if block.runs:
        yield from faults_of_addresses(block)


def faults_of_imports(block, page):
    names = []
    for node in ast.walk(ast.parse(block.code)):
        if isinstance(node, ast.Import):
            names += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{each.name}" for each in node.names]
    if "internals" not in block.marks:
        ours = [name for name in names if name.startswith("pinfold")]
        yield from (f"{name} is not public" for name in ours if name not in public())
    elif not re.search(r"are\s+internals", page.text):
        yield "the page does not say that these are internals"


@cache
def public():
    (_, rows), *_ = Page(ROOT / "docs/reference.md").tables
    modules = {module: names for (module,), names, _ in rows}
    return {*modules, *(f"{module}.{name}" for module in modules for name in modules[module])}


def faults_of_addresses(block):
    """An example reaches only its own servers, whose ports a session can then move."""
    for address in re.findall(r"(?:https?|tcp)://[\w.:-]+", block.code):
        if not PORT.search(address):
            yield f"{address} is not a port on loopback"
    for words in calls_in(block):
        path = commands.named(words)[0][0]
        if path in commands.TREE and "--port" in commands.options(path) and "--port" not in words:
            yield "a server is given its --port"


def faults_of_commands(page):
    for block in page.blocks:
        for words in calls_in(block):
            yield from commands.faults(words, whole=True)
    for span in page.spans:
        yield from commands.faults_of_span(span, page)
    for words in commands.rows_of_commands(page):
        yield from commands.faults(words)
    yield from commands.faults_of_options(page)
    for heading, rows in page.tables:
        is_whole = all(span.startswith(("pinfold ", "make ", ".")) for r in rows for span in r[0])
        if heading in ("Command", "Option") and not is_whole:
            yield "a table's first heading names its command, as in Option of `pinfold sweep`"


@cache
def source():
    files = [path for name in SOURCES for path in (ROOT / name, *(ROOT / name).rglob("*.[pch]*"))]
    wanted = [path for path in files if path.is_file() and path.suffix in ("", ".py", ".c", ".h")]
    return "".join(path.read_text("utf-8") for path in wanted)


@each_page
def test_every_block_is_run_or_loaded_or_says_why_not(page):
    found = [(block.line, fault) for block in page.blocks for fault in faults_of_block(block, page)]
    assert found == []


@each_page
def test_every_command_and_flag_exists(page):
    assert list(faults_of_commands(page)) == []


def test_every_command_is_in_the_manual():
    calls = [words for page in PAGES for words in commands.rows_of_commands(page)]
    calls += [words for page in PAGES for block in page.blocks for words in calls_in(block)]
    calls += [commands.synopsis(span) for page in PAGES for span in page.spans]
    named = {
        path for words in calls if words[:1] == ["pinfold"] for path, _ in commands.named(words)
    }
    assert [path for path in commands.LEAVES if path not in named] == []


@each_page
def test_links_lead_somewhere(page):
    for link in page.links:
        if "://" not in link:
            target, _, anchor = unquote(link).partition("#")
            linked = (page.path.parent / target).resolve() if target else page.path
            assert linked.exists(), link
            assert not anchor or anchor in Page(linked).anchors, link


@each_page
def test_files_modules_and_variables_exist(page):
    for span in page.spans:
        if re.fullmatch(r"[\w/]+\.py", span):
            assert any((ROOT / base / span).exists() for base in BASES), span
        elif re.fullmatch(r"pinfold(\.\w+)+", span) and f'"{span}"' not in source():
            pkgutil.resolve_name(span)  # which an entry point's group is spared
    for name in re.findall(r"PINFOLD_\w+", page.text):
        assert name in source()


def test_the_readme_leads_to_every_page():
    linked = {link.partition("#")[0] for link in PAGES[0].links}
    assert {page.name for page in PAGES if page.name.startswith("docs/")} - linked == set()


def test_each_page_that_the_source_names_exists():
    named = set(re.findall(r"docs/[\w-]+\.md", source()))
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("    pinfold doctor", "is fenced"),
        ("```toml\na = 1\n```", "is fenced"),
        ("```toml file=a.toml\na = 1\n```", "no example reads"),
        ("```text\npinfold doctor\n```", "marked as text"),
        ("```python\nfrom pinfold.safetypin.testbed import Testbed\n```", "is not public"),
        ("```python\nimport pinfold.engines\n```", "is not public"),
        ("```python internals\nimport pinfold.engines\n```", "does not say"),
        ("```sh not-run=tiresome\npinfold doctor\n```", "the reason"),
        ("```sh not-run=long\nA=$(pinfold doctor --deep)\n```", "has no --deep"),
        ("```sh not-run=long\npinfold larch enroll vault\n```", "needs --log"),
        ("```sh\npinfold larch serve log\n```", "its --port"),
        ("```sh\npinfold larch enroll vault --log https://log.example\n```", "loopback"),
        ("`pinfold larch totp|pin remove`", "no command"),
        ("`pinfold doctor now`", "takes only 0"),
        ("`pinfold reproduce larch/fig99`", "fig99"),
        ("`pinfold reproduce larch --set colour=red`", "no input colour"),
        ("`audit --quotes`", "has no --quotes"),
        ("`--escrow`", "no command here"),
        ("`make tea`", "no target"),
        ("| `pinfold larch` |\n|---|\n| `forget VAULT` |", "no command"),
        ("| Option of `pinfold larch enroll` |\n|---|\n| `--skip` |", "has no --skip"),
        ("| `pinfold larch` | |\n|---|---|\n| `accounts` | `--changes` |", "is not a flag of"),
        ("| Command |\n|---|\n| `enroll` |", "names its command"),
    ],
)
def test_a_fault_is_found(text, fault):
    page = Page(ROOT / "docs/larch.md", text)
    found = [each for block in page.blocks for each in faults_of_block(block, page)]
    assert fault in " ".join([*found, *faults_of_commands(page)])
