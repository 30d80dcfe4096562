"""The longest requests that a fleet's parameters lead to, and whether a device has room."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from pinfold.errors import InputError
from pinfold.hardware.link import Link, RequestTooLarge
from pinfold.primitives import bloom_encryption, elgamal
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.attempt import Attempt, Claim, Endorsed, Endorsement, Evidence, Opening
from pinfold.safetypin.envelope import Binding
from pinfold.safetypin.log_update import CHUNK_BYTES
from pinfold.safetypin.parameters import MAX_GUESSES, Parameters
from pinfold.safetypin.series import MAX_AUDITORS, Policy, Role, Series

_LARGEST_AUDIT = CHUNK_BYTES + 3  # with the version, the array's head and the tag
_LOG_DEPTH = 40  # among a billion entries, one path in a thousand is longer
_PROBES_AT_ONCE = 16
_NUMBER, _SERIAL, _HASH, _POINT = 2**32 - 1, bytes(16), bytes(32), bytes(33)


def check_room(
    link_to: Callable[[int], Link], seats: Iterable[int], parameters: Parameters
) -> None:
    """Raises InputError if one of these devices is too small."""
    prepare, waiting = largest_prepare(parameters), []
    with ThreadPoolExecutor(_PROBES_AT_ONCE) as pool:
        for seat in seats:
            if getattr(link := link_to(seat), "concurrent", False):
                waiting.append(pool.submit(_probe, link, seat, prepare))
            else:
                _probe(link, seat, prepare)
    for probe in waiting:
        probe.result()


def _probe(link: Link, seat: int, prepare: int) -> None:
    """Sends as many zeros as the longest request has. They are no request, and change nothing."""
    try:
        link(bytes(max(prepare, _LARGEST_AUDIT)))
    except RequestTooLarge as error:
        need = f"an audit of the log may need {_LARGEST_AUDIT:,}"
        if prepare > _LARGEST_AUDIT:
            need = f"a recovery may need {prepare:,}; use fewer generations, slots or slots per tag"
        raise InputError(
            f"HSM {seat} takes requests of up to {error.limit:,} bytes, and {need}"
        ) from None


def largest_prepare(parameters: Parameters) -> int:
    """In bytes, with every auditor, and with paths that part as early as they can."""
    n, k = parameters.cluster, parameters.slots_per_tag
    policy = Policy(MAX_GUESSES, (_POINT,) * MAX_AUDITORS)
    series = Series(_HASH, _SERIAL, Role.BACKUP, policy, *[_NUMBER] * 4)
    binding = Binding(_SERIAL, series, _NUMBER, _SERIAL)
    attempt = Attempt(Opening(binding, _HASH, (_NUMBER,) * n, _POINT, _SERIAL), _NUMBER, _NUMBER)
    claim = Claim(attempt, n, elgamal.Untagged(_POINT, _HASH), (_HASH,) * n.bit_length())

    proof = (_HASH,) * _LOG_DEPTH
    evidence = Evidence(proof, (Endorsed(Endorsement(_HASH, bytes(64)), proof),) * MAX_AUDITORS)
    share = bloom_encryption.Ciphertext(_POINT, (bytes(16),) * k, bytes(48))
    nodes = sum(min(2**level, k) for level in range(parameters.depth + 1))
    blocks = ((bytes(49),) * nodes,) * parameters.generations
    order = m.Order(_NUMBER, _NUMBER, share)
    return len(m.REQUEST.encode(m.Prepare(claim, evidence, order, blocks)))
