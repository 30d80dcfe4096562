"""The wrapped master keys that have been read from the token, by id."""

from pinfold.scaletrust.enclave.registry import Registry
from pinfold.scaletrust.enclave.script import Job, Script
from pinfold.scaletrust.hsm.commands import digest
from pinfold.scaletrust.hsm.cryptoki import Attribute, Class

SEARCHES = 20  # which together cost about as much as reading every key
_AT_ONCE = 500


class Shelf(dict[bytes, bytes]):
    """A token searches by looking at every object, so finding each key apart takes quadratic time.

    Reading them all at the start would slow each command that runs a folder's service for one
    request. So that is done once, when several have been searched for.
    """

    def __init__(self, registry: Registry) -> None:
        self._registry, self._searches = registry, 0

    def before_a_search(self) -> Job[None]:
        self._searches += 1
        if self._searches == SEARCHES + 1:
            yield from self._read_all()

    def _read_all(self) -> Job[None]:
        """A label proves nothing. Each is known by its digest."""
        tenants = filter(None, map(self._registry.get, self._registry.ids()))
        ids = {key.digest: id for tenant in tenants for id, key in tenant.keys.items()}
        found = (search := Script()).find({Attribute.CLASS: Class.DATA})
        yield search
        handles = search[found].handles
        for start in range(0, len(handles), _AT_ONCE):
            script = Script()
            steps = [script.get(each, Attribute.VALUE) for each in handles[start:][:_AT_ONCE]]
            script.may_fail.update(steps)  # its owner may have destroyed it meanwhile
            yield script
            for blob in (script[step].data for step in steps):
                if id := ids.get(digest(blob)):
                    self[id] = blob
