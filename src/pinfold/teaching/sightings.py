"""What each party saw of one Larch login."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from pinfold.common.display import amount
from pinfold.common.encoding import pack
from pinfold.common.moments import moment
from pinfold.larch import messages as m
from pinfold.larch.testbed import Exchange
from pinfold.teaching.sites import Seen, brief
from pinfold.teaching.views import Table


@dataclass(frozen=True, repr=False)
class Login:
    client: Table
    log: Table
    site: Table
    messages: Table
    size: int  # of all the messages, in bytes

    def __repr__(self) -> str:
        return f"<Login of {amount(self.size)}: see its client, log, site and messages>"


def sighted(
    client: Seen, site: Seen, requests: Sequence[m.Request], exchanges: Sequence[Exchange]
) -> Login:
    log = dict(pair for request in requests for pair in _shown_to_log(request))
    rows = []
    for kind, group in groupby(exchanges, lambda exchange: exchange.request):
        same = list(group)
        sent, received = sum(each.sent for each in same), sum(each.received for each in same)
        sizes = {"to the log": amount(sent), "from the log": amount(received)}
        rows.append({"request": kind, "round trips": len(same), **sizes})
    size = sum(exchange.sent + exchange.received for exchange in exchanges)
    return Login(
        _table("client", client), _table("log", log), _table("site", site), Table(rows), size
    )


def _table(party: str, seen: Seen) -> Table:
    return Table([{f"the {party} sees": what, "value": value} for what, value in seen.items()])


def _shown_to_log(request: m.Request) -> Iterator[tuple[str, str]]:
    if isinstance(request, m.Sign | m.GetCode | m.GetPassword):
        statement = request.signed.statement
        yield "method", statement.kind.name.lower()
        yield "time", moment(statement.time // 1000)
        yield "device", statement.device.hex()
        yield "encrypted site", brief(statement.body)
    if isinstance(request, m.Sign | m.GetPassword):
        yield "proof", amount(len(pack(request.proof)))
    if isinstance(request, m.Sign):
        yield "digest to sign", brief(request.digest)
        yield "presignature", f"number {request.index} of batch {request.batch.hex()}"
    elif isinstance(request, m.Finish):
        yield "masked nonce, d", brief(request.d)
        yield "masked key, e", brief(request.e)
    elif isinstance(request, m.Prepare):
        yield "ids of all the accounts", ", ".join(map(brief, request.accounts))
    elif isinstance(request, m.GetCode):
        yield "client's masked inputs", brief(request.masked)
