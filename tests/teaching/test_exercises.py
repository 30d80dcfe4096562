"""Each check passes the instructor's solution, and nothing careless."""

import json
import re
import runpy
from math import log, log2

import numpy as np
import pytest

from pinfold.cks import Policy
from pinfold.errors import InputError
from pinfold.teaching import check
from pinfold.teaching.checking import EXERCISES
from support import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))

# What a reader might well answer, with part of the hint that it should earn.
NEAR_MISSES = [
    ("requests", lambda hsms, n: 3 * hsms + 2 * n, "too low"),
    ("requests", lambda hsms, n: 78, "N = 31"),
    ("envelope-size", lambda hsms, n: 3696 / 8 * n, "too low"),
    ("outage", lambda cluster, t: cluster[t:], "Alice recovered"),
    ("outage", lambda cluster, t: cluster, "fewer HSMs would do"),
    ("outage", lambda cluster, t: cluster[: t + 1], "t = 2"),
    ("overlap", lambda hsms, n: n / hsms, "too low"),
    ("even-odds", 1550, "too high"),
    ("shortlist", lambda clusters, t: {h for c in clusters for h in c[:t]}, "17 are allowed"),
    ("shortlist", lambda clusters, t: clusters[0], "stayed shut"),
    ("collateral", lambda key, victim: [victim], "itself"),
    ("collateral", lambda key, victim: [str(tag) for tag in range(999)], "at most"),
    ("collateral", lambda key, victim: key.puncture(victim) or [], "still opens"),
    ("key-life", lambda slots, k: slots / k * 0.01 ** (1 / k), "too low"),
    ("rewritten", lambda depth, items: [1, 2, 5, 10], "node 10"),
    ("rewritten", lambda depth, items: [1], "you lack 2"),
    ("proof-length", log2, "too low"),
    ("audit-size", lambda hsms, honest, bits: round(hsms * (1 - 2 ** (-bits / honest))), "too low"),
    ("snooping", lambda box, own: {u: len(box.audit(u).attempts) for u in own}, "too high"),
    ("snooping", lambda box, own: {}, "too low"),
    ("trials", lambda rate: log(0.05) / log(1 - rate), "too low"),
    ("eavesdrop", lambda box, user, asked: "1234", "is not the PIN"),
    ("eavesdrop", lambda box, user, asked: 123, "as text"),
    ("stall", lambda cluster, t: cluster[: t - 1], "then shut"),
    ("stall", lambda cluster, t: cluster, "recovery failed"),
    ("size-a-fleet", lambda shares, service, p99: shares / service, "too low"),
    ("order-statistic", lambda t, n: t / n, "too low"),
    ("tune-the-epoch", 60, "keys are late"),
    ("tune-the-epoch", 600, "p99 is then"),
    ("budget", 1e9, "That load costs"),
    ("budget", 1e8, "would still fit"),
    ("break-even", 20 * 14 / 8, "too low"),
    ("likeliest-pins", lambda counts, tries: tries / len(counts), "too low"),
    ("bottleneck", "elgamal_rate", "another does better"),
    ("largest-cluster", 60, "would fit too"),
    ("largest-cluster", 70, "That needs"),
    ("seeds", lambda depth, points: ["0", "1"], "no seed '1'"),
    ("seeds", lambda depth, points: ["0"], "you lack 1"),
    ("largest-key", lambda depth, count: range(count), "Others give more"),
    ("largest-key", lambda depth, count: [0] * count, "different points"),
    ("commit-point", len, "too high"),
    ("commit-point", lambda steps: 3, "too low"),
    ("repetitions", lambda bits: bits, "too low"),
    ("repetitions", lambda bits: int(bits / log2(1.5)), "too low"),
    ("password-bytes", lambda sites: 500 + 270 * sites, "too"),
    ("exposed", lambda audit, diary: {row["site"] for row in audit}, "never"),
    ("exposed", lambda audit, diary: {r["site"] for r in audit} - {s for _, s in diary}, "missed"),
    ("guesses", lambda seconds, backoff: int(log2(seconds / backoff + 1)), "too low"),
    ("least-privilege", lambda now: Policy(operations=["sign"]), "allowed 20"),
    ("least-privilege", lambda now: Policy(uses=3, expires=now + 86_400), "decrypt"),
    ("least-privilege", lambda now: Policy(operations=["sign"], uses=3), "still sign"),
    ("least-privilege", lambda now: Policy(operations=["sign"], uses=3, expires=now + 9), "before"),
    ("shared-uses", lambda uses, shares: sum(shares), "too high"),
    ("first-forged", lambda key, lines: len(lines), "too high"),
    ("first-forged", lambda key, lines: 0, "too low"),
    ("lost-keys", lambda stolen, wrapped: {stolen, *wrapped.get(stolen, ())}, "missed"),
    ("lost-keys", lambda stolen, wrapped: set(wrapped).union(*wrapped.values()), "safe"),
]


def exercises_in(path):
    cells = json.loads(path.read_bytes())["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    return re.findall(r'\bcheck\(\s*"([^"]+)"', code)


def test_each_exercise_is_set_once():
    assert sorted(name for path in NOTEBOOKS for name in exercises_in(path)) == sorted(EXERCISES)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
@pytest.mark.slow
def test_the_solutions_are_right(path, capsys):
    runpy.run_path(str(path.parent / "solutions" / f"{path.stem}.py"))
    verdicts = re.findall(r"(?m)^(\S+): (right|wrong|unanswered)\. ", capsys.readouterr().out)
    assert verdicts == [(name, "right") for name in exercises_in(path)]


@pytest.mark.parametrize("name", EXERCISES)
def test_a_missing_or_senseless_answer_is_not_right(name):
    assert check(name, ...).state == check(name, None).state == "unanswered"
    for answer in (-12345, float("nan"), lambda *_: "nonsense", lambda *_: 1 / 0):
        assert check(name, answer).state == "wrong"


@pytest.mark.parametrize(("name", "answer", "hint"), NEAR_MISSES, ids=[m[0] for m in NEAR_MISSES])
def test_a_near_miss_earns_a_hint(name, answer, hint):
    verdict = check(name, answer)
    assert not verdict
    assert hint in verdict.message


def test_numpy_values_are_answers_too():
    assert check("outage", lambda cluster, t: np.array(cluster)[t - 1 :])
    assert check("overlap", lambda hsms, n: np.float64(n * n) / hsms)


def test_a_verdict_escapes_what_the_reader_wrote():
    assert "<script>" not in check("even-odds", "<script>")._repr_html_()


def test_an_unknown_exercise_is_an_error():
    with pytest.raises(InputError, match="did you mean outage"):
        check("outgae", 1)
