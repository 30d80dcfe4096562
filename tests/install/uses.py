"""What a user does with an installation. Each raises Failure unless it works."""

import json
import re
import socket
from collections import Counter
from pathlib import Path

from contents import ROOT
from installation import expect

_PAPERS = {"safetypin", "larch", "holepunch", "cks", "scaletrust"}
_REMEDY = re.compile(r"pip install|apt(-get)? install|--[a-z]+")
# What nothing that can be installed would let us run.
_BEYOND_US = re.compile(
    "no kernel|No smart card|The paper says|runs on one core|Measuring it takes|no such trace"
)
_SWEEP = 'model = "security"\n[grid]\ncluster = [20, 40]\n'
_NEED_AN_EXTRA = {
    "safetypin serve fleet --port 0": "service",
    "safetypin status http://127.0.0.1:{port}": "service",
    "larch serve log --port 0": "service",
    "cks serve keys --port 0": "service",
    "scaletrust serve hsm --port 0": "service",
    "safetypin init on-a-token --backend pkcs11": "pkcs11",
    "scaletrust keyless hsm --tenant alice.json --name site": "apps",
    "scaletrust token hsm claims.json --tenant alice.json --name site": "apps",
    "sweep sweep.toml": "sweep",
}
_COMPLETE = """
pinfold --install-completion >&2 && source ~/.bashrc
COMP_WORDS=(pinfold safetypin rec) COMP_CWORD=2
$(complete -p pinfold | sed 's/.* -F //; s/ .*//') pinfold
echo "${COMPREPLY[@]}"
"""


def reproduce(there, items=()):
    """With no items, everything. Returns the tally of verdicts."""
    claims = json.loads(there.pinfold(f"reproduce {' '.join(items)} --json").stdout)
    excuses = {claim["note"] for claim in claims if claim["verdict"] == "not-run"}
    bare = [note for note in excuses if not (_REMEDY.search(note) or _BEYOND_US.search(note))]
    tally = dict(Counter(claim["verdict"] for claim in claims))
    expect(not bare, f"of {tally}, some were not run, and with no remedy: {bare}")
    for claim in claims:
        figure = there.home / "out" / claim["paper"] / f"{claim['item']}.pdf"
        expect(figure.stat().st_size, f"{figure} is empty")
    ran = {claim["paper"] for claim in claims if claim["verdict"] != "not-run"}
    wanted = {item.partition("/")[0] for item in items} or _PAPERS
    expect(ran >= wanted, f"nothing ran of {wanted - ran}")
    expect("<img" in (there.home / "out/index.html").read_text("utf-8"), "the report is bare")
    return tally


def back_up_and_recover(there):
    """The data is the notebooks, which the package must hold."""
    there.pinfold("notebooks handout --solutions")
    there.pinfold("safetypin init fleet")
    there.pinfold("safetypin backup fleet handout --user alice", typed="0123\n")
    there.pinfold("safetypin recover fleet --user alice --out back", typed="123\n", status=1)
    there.pinfold("safetypin recover fleet --user alice --out back", typed="0123\n")
    there.run("diff", "-r", "handout", "back")
    names = [
        {path.name for path in folder.glob("*.ipynb")}
        for folder in (there.home / "back", ROOT / "notebooks")
    ]
    expect(names[0] == names[1], f"the notebooks are {names[0]}")


def test_the_firmware(there, commands):
    """It is built from the sources in the package, since the cache has no firmware."""
    return there.pinfold(f"device difftest host --commands {commands}").stdout.splitlines()[-1]


def miss_each_extra(there):
    (there.home / "sweep.toml").write_text(_SWEEP)
    (there.home / "claims.json").write_text("{}")
    there.pinfold("scaletrust init hsm")
    there.pinfold("scaletrust create-vhsm hsm --tenant alice.json")
    with socket.create_server(("127.0.0.1", 0)) as ours:
        for line, extra in _NEED_AN_EXTRA.items():
            said = there.pinfold(line.format(port=ours.getsockname()[1]), status=2).stderr
            expect(f"pinfold[{extra}]" in said.splitlines()[-1], f"`{line}` said: {said}")
    said = there.pinfold("notebooks handout").stderr
    expect("pinfold[notebooks]" in said, f"`notebooks` said: {said}")


def find_the_types(there):
    """Each package is the installed one, and is marked as typed."""
    for package in ("pinfold", "pinfold_backends", "pinfold_experiments"):
        code = f"from importlib.util import find_spec; print(find_spec({package!r}).origin)"
        origin = Path(there.run("python", "-c", code).stdout.strip())
        expect(origin.is_relative_to(there.bin.parent), f"{package} is loaded from {origin}")
        expect(origin.with_name("py.typed").is_file(), f"{package} has no py.typed")


def complete_in_bash(there):
    offered = there.run("bash", "-c", f"({_COMPLETE})").stdout.split()
    expect(offered == ["recover"], f"bash offers {offered}")


def plug_in(there):
    """As docs/extending.md says."""
    there.install(there.receive(ROOT / "docs/plugin", there.home / "plugin"), "pytest")
    contract = ROOT / "tests/hardware/test_anchors.py"
    pytest = "pytest", "-v", "-p", "no:cacheprovider", contract
    said = there.run(*pytest, PINFOLD_CONTRACT="example").stdout
    expect("[example] PASSED" in said and "SKIPPED" not in said, said)
    there.pinfold("safetypin init plugged --backend example")
    reproduce(there, ["birthday"])


def use_each_extra(there):
    (there.home / "sweep.toml").write_text(_SWEEP)
    there.pinfold("sweep sweep.toml --workers 1")
    there.pinfold("safetypin init on-a-token --hsms 12 --cluster 4 --backend pkcs11")
    small = "--set requests=16 --set runs=1 --set vhsms=2"
    claims = json.loads(there.pinfold(f"reproduce scaletrust/fig9 {small} --json").stdout)
    expect(all(claim["verdict"] != "not-run" for claim in claims), f"not all ran: {claims}")
    there.run("jupyter", "execute", "handout/07-planning.ipynb")
