"""What ScaleTrust's tests share."""

from contextlib import closing, contextmanager

from pinfold.scaletrust.hsm.commands import Arguments, Command, F
from pinfold.scaletrust.hsm.cryptoki import Attribute, Class
from pinfold.scaletrust.hsm.wire import Wire


@contextmanager
def operator(service):
    """A session of one's own on the HSM."""
    line = service._link().line
    with closing(Wire(line.hsm.address, line.pin)) as wire:
        yield wire


def keys_in_the_clear(service):
    """How many secret keys, and how many private keys, the token has."""
    with operator(service) as wire:
        searches = (
            Arguments(template={Attribute.CLASS: c}) for c in (Class.SECRET_KEY, Class.PRIVATE_KEY)
        )
        return tuple(len(wire.run(Command(F.FIND_OBJECTS, (), each)).handles) for each in searches)
