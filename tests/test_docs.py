"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(language, code, id=f"{page.name}-{language}")
    for page in PAGES
    for language, code in re.findall(
        r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.DOTALL
    )
]


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_an_example_runs(tmp_path, language, code):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    code = code.replace("source .venv/bin/activate\n", "").replace("/tmp/", "")
    code = re.sub(r"(?m)^pinfold safetypin (backup|recover)", r"echo 0123 | \g<0>", code)
    command = [sys.executable, "-c", code] if language == "python" else ["sh", "-ec", code]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_file_names_lead_somewhere(page):
    text = page.read_text("utf-8")
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
    for name in re.findall(r"`([\w/]+\.py)`", text):
        assert (ROOT / "src/pinfold" / name).exists() or (ROOT / "tests/safetypin" / name).exists()
