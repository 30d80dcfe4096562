"""An attacker who has everything afterwards: each HSM's state, all traffic and blocks, the PIN.

It knows no variant of the protocol. It tries every stolen byte string as every kind of key.
"""

from collections import defaultdict
from contextlib import suppress

import msgspec

from pinfold.engines import new_engine
from pinfold.engines.engine import Inauthentic
from pinfold.engines.p256 import ORDER
from pinfold.primitives import bloom_encryption, channel, key_tree, location_hiding, stream_cipher
from pinfold.safetypin import envelope
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.attempt import commitment_of
from pinfold.safetypin.client.backup import CONTENTS
from pinfold.safetypin.hsm.key_maker import slot_secret
from pinfold.safetypin.provider.trees import PAGE, page_of
from pinfold.safetypin.slots import slots_of
from support.fleet import cluster_of, envelope_of, state_of


class Wiretap:
    """Keeps every message between the provider and each HSM, and every block that is replaced."""

    def __init__(self, bed):
        self.messages = defaultdict(list)
        self.history = {name: (block,) for name, block in bed.store.blocks.items()}
        write = bed.store.write

        def record(changes):
            for name, value in changes.items():
                self.history[name] = (*self.history.get(name, ()), value)
            write(changes)

        def tap(index, hsm):
            def link(request):
                reply = hsm(request)
                self.messages[index] += [m.REQUEST.decode(request), m.REPLY.decode(reply)]
                return reply

            return link

        bed.store.write = record
        bed.links[:] = [tap(index, hsm) for index, hsm in enumerate(bed.hsms)]


def _strings(value):
    if isinstance(value, bytes):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)


class Thief:
    def __init__(self, bed, wiretap):
        self.bed, self.wiretap, self.engine = bed, wiretap, new_engine()

    def open(self, user, pin):
        """The user's data, or None. Also how many inner shares were found."""
        bed, engine, t = self.bed, self.engine, self.bed.parameters.threshold
        sealed, cluster = envelope_of(bed, user), cluster_of(bed, user, pin)
        context, outer = envelope.context_of(engine, sealed.binding), {}
        for at, hsm in enumerate(cluster):
            secret = int.from_bytes(state_of(bed, hsm).secrets.encryption)
            outer[at] = location_hiding.decrypt_share(
                engine, secret, context, at, sealed.outer.shares[at]
            )
        inner = envelope.INNER.decode(
            location_hiding.decrypt(engine, t, context, sealed.outer.sealed, outer)
        )

        shares = {}
        for at, hsm in enumerate(cluster):
            slots = slots_of(engine, bed.parameters, sealed.binding.series, hsm)
            scalars = self._scalars(hsm, slots, inner.shares[at].slot_keys)
            where = location_hiding.at_position(context, at)
            for share in self._shares(hsm, scalars, sealed.binding, where, inner.shares[at]):
                shares[at] = share
        if len(shares) < t:
            return None, len(shares)
        payload = envelope.open_payload(engine, sealed, location_hiding.combine(shares, t))
        (key,), (part,) = CONTENTS.decode(payload).keys, bed.provider.shelf.find(user).parts
        blob = bed.blobs.get(part.blob)
        return b"".join(stream_cipher.decrypt(engine, key, blob)), len(shares)

    def _scalars(self, hsm, slots, slot_keys):
        """Every scalar in the HSM's state, and every one of these slots that its keys lead to."""
        engine, depth = self.engine, self.bed.parameters.depth
        records = self.bed.anchors[hsm].records.values()
        stolen = {s for record in records for s in _strings(msgspec.msgpack.decode(record[1:]))}
        start = {
            s[at : at + 16] for s in stolen if len(s) in (16, 32) for at in range(0, len(s), 16)
        }
        keys, sent = defaultdict(lambda: set(start)), self._blocks_sent(hsm)
        for node in key_tree.path_nodes(depth, slots)[: -len(slots)]:
            pages = filter(None, self.wiretap.history.get(f"key/{hsm}/0/tree/{page_of(node)}", ()))
            blocks = {PAGE.load(page).get(node) for page in pages} | sent[node]
            for key in keys[node]:
                pairs = [engine.hash("tree/children", key, node.to_bytes(4))]
                for block in filter(None, blocks):
                    with suppress(Inauthentic):
                        pairs.append(engine.open(key, node, block[1:], block[:1]))
                keys[2 * node].update(pair[:16] for pair in pairs)
                keys[2 * node + 1].update(pair[16:] for pair in pairs)
        found = {slot_secret(engine, key) for slot in slots for key in keys[2**depth + slot]}
        real = {scalar for scalar in found if engine.public_key(scalar) in slot_keys}
        return real | {
            int.from_bytes(s) for s in stolen if len(s) == 32 and 0 < int.from_bytes(s) < ORDER
        }

    def _blocks_sent(self, hsm):
        sent, nodes = defaultdict(set), []
        for message in self.wiretap.messages[hsm]:
            if hasattr(message, "slots"):
                nodes = key_tree.path_nodes(self.bed.parameters.depth, message.slots)
            blocks = getattr(message, "blocks", ())
            nested = isinstance(message, m.Prepare | m.Prepared)
            for node, block in zip(nodes, blocks[0] if nested else blocks, strict=False):
                sent[node].add(block)
        return sent

    def _shares(self, hsm, scalars, binding, where, inner):
        """From the ciphertext itself, or from an answer that went by."""
        engine, messages = self.engine, self.wiretap.messages[hsm]
        claims = {x.claim for x in messages if isinstance(x, m.Prepare)}
        answers = {x for x in messages if isinstance(x, m.Answer)}
        for scalar in scalars:
            for which in range(len(inner.slot_keys)):
                with suppress(Inauthentic):
                    yield bloom_encryption.decrypt(engine, which, scalar, where, inner.ciphertext)
            for claim in (claim for claim in claims if claim.binding == binding):
                opening = claim.attempt.opening
                for answer in (
                    answer for answer in answers if answer.terms.step == m.Step.PUNCTURE
                ):
                    context = answer.terms.context(commitment_of(engine, opening), claim.position)
                    with suppress(Inauthentic):
                        yield channel.receive(
                            engine, scalar, opening.reply_key, context, answer.sealed
                        )
