"""Someone who has broken HSMs open, and who also has all that the provider ever stored."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from pinfold.common.encoding import Malformed
from pinfold.engines import new_engine
from pinfold.engines.engine import Inauthentic
from pinfold.hardware.block_store import BlockStore
from pinfold.primitives import bloom_encryption, key_tree, location_hiding
from pinfold.safetypin import envelope
from pinfold.safetypin.envelope import Envelope, Inner
from pinfold.safetypin.hsm.key_maker import slot_secret
from pinfold.safetypin.hsm.state import RECORD, STATE, State
from pinfold.safetypin.provider.trees import Tree
from pinfold.safetypin.slots import slots_of
from pinfold.safetypin.testbed import Testbed


class Thief:
    def __init__(
        self, bed: Testbed, hsms: Iterable[int] = (), old_stores: Sequence[BlockStore] = ()
    ) -> None:
        self._bed, self._parameters, self._engine = bed, bed.parameters, new_engine()
        self._stores = [bed.store, *old_stores]
        self.loot: dict[int, list[State]] = {}  # as it was at each theft
        self._shares: dict[tuple[bytes, int, int], bytes] = {}
        self.steal(hsms)

    def steal(self, hsms: Iterable[int]) -> None:
        for hsm in hsms:
            data = self._bed.anchors[hsm].read(RECORD)
            if state := STATE.load(data) if data else None:
                self.loot.setdefault(hsm, []).append(state)

    def outer_share(self, sealed: Envelope, hsm: int, position: int) -> bytes:
        """Any key decrypts any share, to something."""
        if (known := (sealed.binding.serial, hsm, position)) not in self._shares:
            secret = int.from_bytes(self.loot[hsm][0].secrets.encryption)
            context, share = (
                envelope.context_of(self._engine, sealed.binding),
                sealed.outer.shares[position],
            )
            self._shares[known] = location_hiding.decrypt_share(
                self._engine, secret, context, position, share
            )
        return self._shares[known]

    def inner(self, sealed: Envelope, cluster: Sequence[int]) -> Inner | None:
        """This is the first test of a cluster, and it takes a threshold of its keys."""
        threshold = self._parameters.threshold
        held = [(at, hsm) for at, hsm in enumerate(cluster) if hsm in self.loot][:threshold]
        if len(held) == threshold:
            shares = {at: self.outer_share(sealed, hsm, at) for at, hsm in held}
            with suppress(Inauthentic, Malformed):
                return envelope.open_outer(self._engine, threshold, sealed, shares)
        return None

    def payload(self, sealed: Envelope, cluster: Sequence[int]) -> bytes | None:
        threshold, inner = self._parameters.threshold, self.inner(sealed, cluster)
        if inner is None:
            return None
        found = {at: self._inner_share(sealed, inner, at, hsm) for at, hsm in enumerate(cluster)}
        shares = {at: share for at, share in found.items() if share}
        if len(shares) < threshold:
            return None
        secret = envelope.inner_secret(self._engine, threshold, inner, shares)
        return envelope.open_payload(self._engine, sealed, secret)

    def search(self, sealed: Envelope, clusters: Iterable[Sequence[int]]) -> bytes | None:
        """Tries each cluster offline, with no log to count the guesses."""
        return next(filter(None, (self.payload(sealed, cluster) for cluster in clusters)), None)

    def _inner_share(self, sealed: Envelope, inner: Inner, position: int, hsm: int) -> bytes | None:
        """Tries every root key that it holds, on every copy of the tree."""
        engine, depth, share = self._engine, self._parameters.depth, inner.shares[position]
        slots = slots_of(engine, self._parameters, sealed.binding.series, hsm)
        where = location_hiding.at_position(envelope.context_of(engine, sealed.binding), position)
        roots = [
            root
            for state in self.loot.get(hsm, ())
            for root in (*state.keys.kept, state.keys.next_root)
        ]
        for store in self._stores if roots else ():
            blocks = Tree(store, depth, hsm, int.from_bytes(share.generation)).blocks(slots)
            for root in roots:
                for which, slot in enumerate(slots):
                    with suppress(Inauthentic):
                        paths = key_tree.Paths(engine, depth, root, [slot], blocks, derive=True)
                        if leaf := paths.leaf_key(slot):
                            secret = slot_secret(engine, leaf)
                            return bloom_encryption.decrypt(
                                engine, which, secret, where, share.ciphertext
                            )
        return None
