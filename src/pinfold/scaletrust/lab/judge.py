"""An attack's outcome, from what the insider can show and what the tenants are told."""

from collections.abc import Iterator
from contextlib import suppress

from pinfold.errors import PinfoldError, Refused
from pinfold.scaletrust.lab.report import Outcome, Report
from pinfold.scaletrust.lab.scene import FORGED, HONEST, Scene
from pinfold.scaletrust.lab.targets import Client
from pinfold.scaletrust.signing import Scheme
from pinfold.scaletrust.tenant import Tenant


def judge(attack: str, scene: Scene, start: int) -> Report:
    """The attack began after `start` of the scene's entries."""
    target, insider = scene.target, scene.insider
    written = insider.written()
    log = tuple(insider.logged(each.entry) for each in written[start:])
    with suppress(PinfoldError):
        target.audit(scene.alice)
    insider.leave()
    clients, before = {"alice": scene.alice, "bob": scene.bob}, written[0].entry.number - 1
    raised = (alarm for each in clients.values() for alarm in target.alarms(each, before))
    alarms, gains = tuple(dict.fromkeys(raised)), tuple(_gains(scene))
    if not gains:
        outcome = Outcome.PREVENTED
    else:
        outcome = Outcome.DETECTED if alarms or scene.warnings else Outcome.SUCCEEDED
    target.resume()
    revoked = tuple(f"{who}/{name}" for who, each in clients.items() for name in _revoked(each))
    working = tuple(f"{who}/{name}" for who, each in clients.items() for name in _working(each))
    story = tuple(scene.narration)
    return Report(attack, target.name, outcome, story, log, gains, alarms, revoked, working)


def _gains(scene: Scene) -> Iterator[str]:
    digest = (scheme := Scheme()).digest(FORGED)
    if any(scheme.verifies(k, digest, s) for k in scene.public_keys for s in scene.signatures):
        yield "a signature on the insider's message verifies under Alice's public key"
    if any(scene.secret in each for each in scene.learnt):
        yield "the insider has Alice's plaintext"
    if any(each != scene.secret for each in scene.decrypted):
        yield "Alice has accepted a plaintext that she did not encrypt"


def _revoked(client: Client) -> list[str]:
    keys = client.list_keys() if isinstance(client, Tenant) else []
    return [key.name for key in keys if key.revoked]


def _working(client: Client) -> Iterator[str]:
    if isinstance(client, Tenant):
        keys = client.list_keys()
        types = {key.name: key.type for key in keys}
    else:
        types = {name: key.type for name, key in client.known.items()}
    for name, type in types.items():
        with suppress(Refused):
            (client.encrypt if type == "aes" else client.sign)(name, HONEST)
            yield name
