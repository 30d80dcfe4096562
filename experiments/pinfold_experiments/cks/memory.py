"""Section 6.2: the enclave's memory, against its users."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from pinfold.cks.testbed import Testbed
from pinfold.models.key_store.load import loaded
from pinfold.models.process_memory import resident_bytes
from pinfold.report import style
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column
from pinfold_experiments.cks.inputs import Inputs
from pinfold_experiments.cks.published import HEAP_MB, RECORD_BYTES, SOURCE, USERS
from pinfold_experiments.cks.unsealing import unsealed

_STEPS, _DAY = 10, 86_400
P256, EXTENDED, RSA, PAPER = "P-256", "P-256, extended", "RSA-3072", "paper"
LOOKS = {
    P256: ("A P-256 key each (measured)", style.LINES[0]),
    EXTENDED: ("The same, extended (modelled)", {"color": style.BLUE, "linestyle": ":"}),
    RSA: ("An RSA-3072 key each (modelled)", style.plain(style.LINES[1])),
    PAPER: ("The paper's heap, with RSA-3072 (published)", style.PUBLISHED),
}


def compute(inputs: Inputs) -> Findings:
    records = {type: _record_bytes(type, inputs.seed) for type in ("p256", "rsa3072")}
    resident = _resident(inputs.users, inputs.seed)
    rows = [_row("published", PAPER, USERS, 1e6 * HEAP_MB)]
    rows += [_row("measured", P256, *point) for point in resident.items()]
    each = p256 = rsa = None
    if resident:
        half, users = inputs.users // 2, inputs.users
        each = (resident[users] - resident[half]) / (users - half)
        p256 = resident.get(USERS, resident[users] + (USERS - users) * each)
        larger = records["rsa3072"] - records["p256"]
        rsa = p256 + USERS * larger
        if users < USERS:
            ends = (users, resident[users]), (USERS, p256)
            rows += [_row("modelled", EXTENDED, *end) for end in ends]
        line = resident | {USERS: p256}
        rows += [
            _row("modelled", RSA, count, size + count * larger) for count, size in line.items()
        ]
    totals = _totals(p256, rsa, was_run=USERS in resident)
    return Findings(rows, [*_for_one(records, each), *totals])


def _record_bytes(type: str, seed: int) -> int:
    """Of a user who made a key yesterday, and has used it until the row stopped growing."""
    bed = Testbed(seed)
    account = bed.store().create_user("user000000@example.org", "a password", "a reset password")
    key = account.gen_key(type)
    bed.wait(_DAY)
    for _ in range(16):
        account.sign(key, b"a message")
    (row,) = unsealed(bed.machines[0]).values()
    return len(row)


def _resident(users: int, seed: int) -> dict[int, int]:
    """By the number of users. It is empty where a process's memory cannot be read."""
    found, sizes = {}, {users * step // _STEPS for step in range(_STEPS + 1)} | {min(users, USERS)}
    with loaded(0, seed=seed) as load:
        for count in sorted(sizes):
            load.grow(count)
            if (size := resident_bytes(load.pid)) is None:
                break
            found[count] = size
    return found


def _row(kind: str, series: str, users: int, size: float) -> Row:
    return {"kind": kind, "series": series, "users": users, "mb": size / 1e6}


def _for_one(records: dict[str, int], resident: float | None) -> Iterator[Claim]:
    least, most = RECORD_BYTES
    yield Claim(
        "A user's record, with an RSA-3072 key",
        "B",
        (least + most) / 2,
        records["rsa3072"],
        f"{SOURCE}: {least} to {most}",
        "We keep only the key's primes, and derive the rest when it is used.",
        precision=(most - least) / 2,
        kind="measured",
    )
    note = "The paper gives no size for these."
    what = "A user's record, with a P-256 key"
    yield Claim(what, "B", None, records["p256"], SOURCE, note, kind="measured")
    yield Claim(
        "Resident memory for each further user, with a P-256 key",
        "B",
        None,
        resident,
        SOURCE,
        "Over the second half of the users, and with Python's overhead. It needs Linux.",
        kind="measured",
    )


def _totals(p256: float | None, rsa: float | None, *, was_run: bool) -> Iterator[Claim]:
    most = RECORD_BYTES[1]
    what, note = f"{USERS:,} records of {most} B", "The paper's total is a loose bound."
    yield Claim(what, "MB", HEAP_MB, USERS * most / 1e6, SOURCE, note, at_most=True)
    whole = "The whole process, with its interpreter, where the paper counts only its heap."
    yield Claim(
        f"{USERS:,} users, with P-256 keys",
        "MB",
        HEAP_MB,
        p256 and p256 / 1e6,
        SOURCE,
        whole if was_run else f"{whole} It is extended from fewer; --full makes all.",
        at_most=True,
        comparable=was_run,
        kind="measured" if was_run else "modelled",
    )
    yield Claim(
        f"{USERS:,} users, with RSA-3072 keys",
        "MB",
        HEAP_MB,
        rsa and rsa / 1e6,
        SOURCE,
        "The line above, plus the larger records. To make or import so many keys would take hours.",
        at_most=True,
        comparable=was_run,
    )


def draw(figure: Figure, rows: list[Row]) -> None:
    axes = figure.add_subplot()
    for series, (label, look) in LOOKS.items():
        if users := column(rows, "users", series=series):
            axes.plot(users, column(rows, "mb", series=series), label=label, clip_on=False, **look)
    axes.set(xlabel="Users", ylabel="Resident memory (MB)", xlim=(0, None), ylim=(0, None))
    axes.xaxis.set_major_formatter(style.short_ticks())
    style.legend_above(figure, 2)


ITEM = Item(
    name="memory",
    title="Memory: the enclave's, against its users",
    caption="Section 6.2 has no figure, so this one is ours. Each user is made through the "
    "enclave's interface, and generates a key. Memory is all that is resident in the enclave's "
    "process once they are made. The RSA line adds the measured difference between the two kinds "
    "of record.",
    inputs=("seed", "users"),
    compute=compute,
    draw=draw,
    size=(5.4, 3.1),
)
