"""Table VI: the room that each type of key takes."""

from matplotlib.figure import Figure

from pinfold.common.display import show
from pinfold.common.temporary import temporary_folder
from pinfold.models.key_service import missing, sizes
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold.report.style import draw_table
from pinfold_experiments.scaletrust.inputs import Inputs
from pinfold_experiments.scaletrust.published import CLEAR, WRAPPED

_TYPES = {"RSA": "rsa2048", "EC": "p256", "AES": "aes"}
_BLOCK = 8  # bytes, to which AES-KWP pads
_PADDED = "As SoftHSM encodes it, padded to 8 bytes as every size in the table is."
_SUM = "This adds the printed columns, and measures nothing."


def compute(_: Inputs) -> Findings:
    found, rows, claims = dict[str, tuple[int, int]](), list[Row](), []
    if not (hint := missing()):
        with temporary_folder() as place:
            found = sizes.stored(place)
    for which, (form, table) in enumerate((("Plain-text", CLEAR), ("Encrypted", WRAPPED))):
        for type, (key, metadata, total) in table.items():
            name, ours = f"{form} {type} key", None
            printed = {"bytes": key, "metadata_bytes": metadata, "total_bytes": total}
            rows.append({"kind": "published", "key": name} | printed)
            if found:
                exact = found[_TYPES[type]][which]
                ours = exact + -exact % _BLOCK
                rows.append({"kind": "measured", "key": name, "bytes": ours, "unpadded": exact})
            claims += [
                Claim(name, "B", key, ours, "Table VI", hint or _PADDED, kind="measured"),
                Claim(f"{name}, with its metadata", "B", total, key + metadata, "Table VI", _SUM),
            ]
    return Findings(rows, claims)


def draw(figure: Figure, rows: list[Row]) -> None:
    body = []
    for row in where(rows, kind="published"):
        ours = column(rows, "bytes", kind="measured", key=row["key"])
        printed = (show(row[name]) for name in ("bytes", "metadata_bytes", "total_bytes"))
        body.append([row["key"], *printed, show(ours[0]) if ours else "not run"])
    header = ["Bytes", *(f"{name}\npublished" for name in ("Key", "Metadata", "Total"))]
    draw_table(figure.add_subplot(), [*header, "Key\nmeasured"], body, first=0.28)


ITEM = Item(
    name="table6",
    title="Table VI: the room that each type of key takes",
    caption="Each wrapped key is read from a SoftHSM token, and opened with its tenant's KEK. The "
    "metadata is the Luna's own, which SoftHSM says nothing about. An RSA key's encoding varies "
    "by a few bytes, and so by one block of padding.",
    inputs=(),
    compute=compute,
    draw=draw,
    size=(5.0, 1.9),
)
