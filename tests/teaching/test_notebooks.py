"""Every notebook runs, and is laid out as a reader expects."""

import ast
import re
import sys
from importlib import import_module

import pytest

from support import ROOT
from support.devices import needs_backend

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PUBLIC = {"pinfold", "pinfold.cks", "pinfold.errors", "pinfold.safetypin", "pinfold.teaching"}
LIBRARIES = {"matplotlib", "numpy", "pandas", *sys.stdlib_module_names}

# What a notebook's prose tells the reader to look for.
PROMISED = {
    "01-backup-and-recovery": [
        "No HSM was asked anything",
        "b'photos, contacts and a diary'",
        "this backup is spent",
        "wrong PIN: 2 guesses left",
        "b'a thesis'",
    ],
    "02-location-hiding": ["five: None\nsix:  b'photos", "'2580'", "holds 1 of the cluster"],
    "03-puncturable-encryption": ["{'alice': None,", "b'share of pat'", "[0, 1, 4, 5, 6, 7]"],
    "04-the-log": [
        "another guess False",
        "None\nFalse",
        "honest update was accepted",
        "forged update was refused",
        "forged update was accepted",
    ],
    "05-breaking-it": ["0.0% to 16.8%", "(b'photos, contacts and a diary', None)"],
    "06-queues": ["the fleet is overloaded", "wait for the log"],
    "07-planning": ["3,021 SoloKey", "20 (set by failure)", "Made-up token", "PINs of pins.csv"],
    "08-figures": ["SafeNet, 10 evil: cost: An erratum", "not-comparable"],
    "09-holepunch": [
        "puncturing 6 adds 66 bytes",
        "diary   deleted   I met Bob at noon",
        "{'recipe': 'flour, eggs, milk', 'thesis': 'chapter one'}",
        "{'recipe': None, 'thesis': None}",
    ],
    "10-larch": [
        "the signature verifies",
        "the code is right",
        "the password is right",
        "phone   203.0.113.66",
        "the proof does not show that the record is for this login",
        "its share of the signature is wrong",
    ],
    "11-cloud-key-store": [
        "the quote is for this code: True",
        "BadQuote: this is another store",
        "is not an enclave that you trust",
        "the store does not unseal",
        "signed 1.2\nPolicyRefused: your delegation has no uses left",
        "StoreRolledBack",
        "in the log: 1 of the 3",
    ],
    "12-scaletrust": [
        "CMK_private ← SK2",
        "WRAP_KEY was not the commander's, and used a master key",
        "the HSM's log was cut short",
        "alice/signing, alice/data, bob/signing",
        "SIGN was altered on its way",
        "The pad opens Alice's KEK",
    ],
}

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def read(path):
    """nbformat takes seconds to load, which every worker would spend if it were at the top."""
    return import_module("nbformat").read(path, as_version=4)


def code_of(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_there_are_notebooks():
    assert set(PROMISED) <= {path.stem for path in NOTEBOOKS}


@each_notebook
@pytest.mark.slow
def test_it_runs_with_its_exercises_unanswered(path, tmp_path, monkeypatch):
    from nbclient import NotebookClient

    if path.stem == "12-scaletrust":
        needs_backend("pkcs11")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = read(path)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = []
    for cell in code_of(notebook):
        assert not [output for output in cell.outputs if output.get("name") == "stderr"]
        data = [output.get("data", {}) for output in cell.outputs]
        streams = "".join(output.get("text", "") for output in cell.outputs)
        shown.append(
            streams + "".join(d.get("text/plain", "") + d.get("text/html", "") for d in data)
        )
        if re.search(r"\bcheck\(", cell.source):
            assert "Not answered yet" in shown[-1]
        if re.search(r"\bdraw\w*\(", cell.source):
            assert any(kind.startswith("image/") for kinds in data for kind in kinds)
    for promise in PROMISED.get(path.stem, []):
        assert any(promise in text for text in shown), promise


@each_notebook
def test_it_is_committed_unexecuted(path):
    notebook = read(path)
    import_module("nbformat").validate(notebook)
    assert not any(cell.outputs or cell.execution_count for cell in code_of(notebook))
    assert "widgets" not in notebook.metadata


@each_notebook
def test_it_opens_with_what_is_learnt_and_ends_with_exercises(path):
    cells = read(path).cells
    assert re.match(r"# .*\n\n\*\*You will learn\*\*", cells[0].source)
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert re.findall(r"(?m)^## (.*)", prose)[-1] == "Exercises"
    assert cells[-1].cell_type == "code"
    assert re.search(r"\bcheck\(", cells[-1].source)


@each_notebook
def test_it_imports_only_what_is_public(path):
    source = "\n".join(cell.source for cell in code_of(read(path)))
    for node in ast.walk(ast.parse(source)):  # which a magic would fail
        if isinstance(node, ast.Import):
            for name in node.names:
                assert name.name in PUBLIC or name.name.split(".")[0] in LIBRARIES
        elif isinstance(node, ast.ImportFrom) and node.module.split(".")[0] not in LIBRARIES:
            assert node.module in PUBLIC
            exported = import_module(node.module).__all__
            assert {name.name for name in node.names} <= set(exported)
