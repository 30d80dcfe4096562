"""Quotes: a TPM's signature on an HSM's log head, and on what its machine has booted.

The authority certifies each attestation key when its HSM is set up, as a TPM's maker would.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from pinfold.common.encoding import Bytes33, Bytes64, Format, Record, pack
from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine
from pinfold.errors import DeviceUnavailable, InputError, Refused
from pinfold.hardware import quote
from pinfold.hardware.block_store import BlockStore
from pinfold.hardware.features import Key
from pinfold.hardware.link import Link
from pinfold.primitives import ecdsa
from pinfold.safetypin.hsm.checks import Refuse
from pinfold.safetypin.hsm.resident import ResidentHsm
from pinfold.safetypin.hsm_messages import Head
from pinfold.safetypin.provider import Provider
from pinfold.safetypin.results import HsmQuote


class QuotingHsm(ResidentHsm):
    """Quotes are for the operator of the TPM's machine, and so are no part of the protocol."""

    def attestation_key(self) -> bytes:
        return self._device.anchor.public_key(Key.ATTESTATION)

    def quote(self, nonce: bytes) -> tuple[Head, quote.Quote]:
        engine, head = self._device.engine, self._device.load().head
        return head, self._device.anchor.quote(_quoted(engine, head, nonce))


class _Certified(Record):
    key: Bytes33
    signature: Bytes64


_CERTIFIED = Format[_Certified]("certificate of an attestation key", _Certified)


def certify(
    engine: Engine,
    authority: int,
    deployment: bytes,
    link_to: Callable[[int], Link],
    seats: Iterable[int],
    store: BlockStore,
) -> None:
    certificates = {}
    for seat, hsm in _quoting(link_to, seats):
        key = hsm.attestation_key()
        signature = ecdsa.sign(engine, authority, _key_statement(engine, deployment, seat, key))
        certificates[f"attestation/{seat}"] = _CERTIFIED.encode(_Certified(key, signature))
    if certificates:
        store.write(certificates)


def fresh_quotes(provider: Provider, rng: Random) -> tuple[HsmQuote, ...]:
    """One from each HSM that has quotes and answers. Raises Refused if any is false."""
    hsms = dict(_quoting(provider.fleet.link_to, provider.log.roster.serving()))
    if not hsms:
        raise InputError("no HSM of this fleet gives quotes; those on swtpm and tpm do")
    quotes = []
    for seat, hsm in hsms.items():
        try:
            quotes.append(_verified(provider, seat, hsm, rng(32)))
        except (DeviceUnavailable, Refuse):
            continue
        except Refused as error:
            raise Refused(f"HSM {seat}: {error}") from None
    if not quotes:
        raise DeviceUnavailable("none of the HSMs that give quotes answers")
    return tuple(quotes)


def _verified(provider: Provider, seat: int, hsm: QuotingHsm, nonce: bytes) -> HsmQuote:
    engine, roster, tip = provider.engine, provider.at_setup, provider.log.tip().head
    certified = _CERTIFIED.load(provider.store.get(f"attestation/{seat}"))
    statement = _key_statement(engine, roster.deployment, seat, certified.key)
    if not ecdsa.verify(engine, roster.authority_key, statement, certified.signature):
        raise Refused("the authority has not certified its attestation key")
    head, given = hsm.quote(nonce)
    boot_digest = quote.verify(certified.key, _quoted(engine, head, nonce), given)
    return HsmQuote(
        hsm=seat,
        epoch=head.epoch,
        digest=head.digest.hex(),
        current=(head.epoch, head.digest) == (tip.epoch, tip.digest),
        boot_digest=boot_digest.hex(),
        head=pack(head).hex(),
        nonce=nonce.hex(),
        attestation_key=certified.key.hex(),
        statement=given.statement.hex(),
        signature=given.signature.hex(),
    )


def _quoting(
    link_to: Callable[[int], Link], seats: Iterable[int]
) -> Iterator[tuple[int, QuotingHsm]]:
    for seat in seats:
        with suppress(DeviceUnavailable):
            if isinstance(link := link_to(seat), QuotingHsm):
                yield seat, link


def _key_statement(engine: Engine, deployment: bytes, seat: int, key: bytes) -> bytes:
    return engine.hash("roster/attestation-key", deployment, seat.to_bytes(4), key)


def _quoted(engine: Engine, head: Head, nonce: bytes) -> bytes:
    return engine.hash("log/quote", pack(head), nonce)
