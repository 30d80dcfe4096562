"""The devices' side of a refresh. Its seed reaches each of them in a letter, left at the log."""

from contextlib import suppress

from msgspec.structs import replace

from pinfold.common.encoding import Format, Malformed
from pinfold.engines.engine import Inauthentic
from pinfold.engines.p256 import InvalidPoint
from pinfold.larch import messages as m
from pinfold.larch.client.session import Session
from pinfold.larch.errors import LogCheated
from pinfold.larch.records import Kind
from pinfold.larch.refresh import REFRESH, Refresh
from pinfold.primitives import elgamal

_LETTER = Format[elgamal.Ciphertext]("letter", elgamal.Ciphertext)
_CONTEXT = b"larch/letter"


def reshare(session: Session, log: int) -> None:
    """Cuts off the devices that are revoked, and any that the journal does not know."""
    keys, greeting = session.hearsay().devices, session.greetings[log]
    refresh, letters = Refresh(greeting.generation, session.rng(16)), {}
    for device in greeting.devices:
        if device == session.state.device or device in keys.keys() - session.journal.revoked:
            with suppress(InvalidPoint):
                key, text = keys[device].key, REFRESH.encode(refresh)
                letter = elgamal.encrypt(session.engine, key, _CONTEXT, text, session.rng)
                letters[device] = _LETTER.encode(letter)
    revoked = [device for device in greeting.devices if device not in letters]
    session.state.refreshes.append(refresh)
    session.save()
    signed = session.signed(Kind.REFRESH, b"".join(revoked))
    session.ask(log, m.Reshare(signed, refresh, list(letters.items())), m.Done)
    session.greetings[log] = replace(
        greeting,
        generation=refresh.generation(session.engine),
        devices=list(letters),
        proposals=[each for each in greeting.proposals if each.device in letters],
        prepared=b"",
    )


def read_letters(session: Session, log: int) -> None:
    key, known = int.from_bytes(session.state.device_key), set(session.state.refreshes)
    for letter in session.ask(log, m.GetLetters(), m.Letters).letters:
        with suppress(Malformed, Inauthentic):
            text = elgamal.decrypt(session.engine, key, _CONTEXT, _LETTER.decode(letter))
            if (refresh := REFRESH.decode(text)) not in known:
                known.add(refresh)
                session.state.refreshes.append(refresh)
    if session.refreshes(log) is None:
        raise LogCheated("its shares were refreshed, and this device was not told how")
