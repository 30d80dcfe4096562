"""Who owns which key, and which are revoked. It is sealed, and holds no key of a tenant's."""

import msgspec

from pinfold.common.encoding import Mutable, Record, pack
from pinfold.hardware.enclave.journal import Journal
from pinfold.scaletrust import limits
from pinfold.scaletrust.attestation import Charter
from pinfold.scaletrust.enclave.auditor import Checkpoint, Finding
from pinfold.scaletrust.enclave.marks import Role
from pinfold.scaletrust.messages import Alarm, KeyInfo


class Stored(Record):
    info: KeyInfo
    digest: bytes  # of the wrapped key in the token


class Tenant(Mutable):
    token: bytes  # its hash
    keys: dict[bytes, Stored] = {}
    wrapped: dict[bytes, set[bytes]] = {}  # the lineages that each has wrapped
    revoked: dict[bytes, str] = {}
    alarms: list[Alarm] = []

    def lineages(self) -> list[bytes]:
        return [*(each.info.lineage for each in self.keys.values()), *self.wrapped]


class State(Mutable):
    secret: bytes  # for the commander's marks and tags
    charter: Charter
    born: int  # the anchor's counter, when the service was made
    checkpoint: Checkpoint
    alarms: list[Alarm] = []  # that concern no one tenant
    unfinished: set[bytes] = set()  # keys that may be in the token, and are nobody's yet


class Registry:
    def __init__(self, journal: Journal, state: State) -> None:
        self._journal, self.state = journal, state
        self._tenants, self._changed = dict[bytes, Tenant](), set[bytes]()
        self.committed = state.checkpoint.position.number

    def __len__(self) -> int:
        return len(self._journal.table)

    def get(self, id: bytes) -> Tenant | None:
        if id not in self._tenants and (row := self._journal.table.get(int.from_bytes(id))):
            self._tenants[id] = msgspec.msgpack.decode(row, type=Tenant)
        return self._tenants.get(id)

    def put(self, id: bytes, tenant: Tenant) -> None:
        self._tenants[id] = tenant
        self._changed.add(id)

    def ids(self) -> list[bytes]:
        return [row.to_bytes(8) for row in self._journal.table]

    def report(self, finding: Finding) -> None:
        """A key is lost with any that has wrapped it."""
        tenant, lost = self.get(finding.tenant) if finding.tenant else None, list[bytes]()
        if tenant:
            self.put(finding.tenant, tenant)
            exposed = list(finding.exposed)
            for lineage in exposed:
                if lineage not in tenant.revoked:
                    tenant.revoked[lineage] = f"{finding.what} (entry {finding.entry:,} of the log)"
                    exposed += tenant.wrapped.get(lineage, ())
                    lost.append(lineage)
        alarms = (tenant or self.state).alarms
        alarms.append(Alarm(finding.entry, finding.what, tuple(lost)))
        del alarms[: -limits.MAX_ALARMS]

    @property
    def has_changed(self) -> bool:
        return bool(self._changed)

    def commit(self) -> None:
        """No session outlasts the enclave, so their secrets need not be watched after a restart."""
        checkpoint, replace = self.state.checkpoint, msgspec.structs.replace
        watched = {
            h: each for h, each in checkpoint.watched.items() if each.holds.role != Role.SECRET
        }
        state = replace(self.state, checkpoint=replace(checkpoint, watched=watched))
        rows = {int.from_bytes(id): pack(self._tenants[id]) for id in self._changed}
        self._journal.commit(pack(state), rows)
        self._changed.clear()
        self.committed = checkpoint.position.number
