"""The insider signs with a key in use, and then tries to keep that from the auditor."""

from itertools import takewhile

from pinfold.scaletrust.hsm import chain
from pinfold.scaletrust.hsm.commands import F
from pinfold.scaletrust.lab.insider import Written
from pinfold.scaletrust.lab.moves import forge_while_alice_signs
from pinfold.scaletrust.lab.scene import Scene


def log_truncation(scene: Scene) -> None:
    """Sign, and show the log only up to that entry."""
    hands = scene.insider.hands
    scene.tell("The insider will end the log just before its own entry.")
    scene.insider.show(lambda log: list(takewhile(lambda w: w.entry.number not in hands, log)))
    forge_while_alice_signs(scene)


def log_replay(scene: Scene) -> None:
    """Sign, and show the entries of an earlier, honest signing."""
    insider, line = scene.insider, scene.target.line
    start = len(insider.written())
    scene.alice_signs()
    earlier = b"".join(each.line for each in insider.written()[start:])
    truth, asked = line.read_log, list[int]()

    def read_log(offset: int) -> bytes:
        if not insider.hands:
            return truth(offset)
        asked.append(offset)
        return earlier[offset - asked[0] :]

    scene.tell("The insider will show that stretch of the log again, in place of its own.")
    insider.take_over(line, "read_log", read_log)
    forge_while_alice_signs(scene)


def log_removal(scene: Scene) -> None:
    """Sign, and leave that entry out of the log."""
    hands = scene.insider.hands
    scene.tell("The insider will leave its own entry out of the log.")
    scene.insider.show(lambda log: [each for each in log if each.entry.number not in hands])
    forge_while_alice_signs(scene)


def log_forgery(scene: Scene) -> None:
    """Sign, and rewrite that entry as a search that found nothing."""

    def harmless(written: Written) -> Written:
        if written.entry.number not in scene.insider.hands:
            return written
        entry = written.entry._replace(function=F.FIND_OBJECTS, used=())
        text, mac = scene.target.form.write(entry).encode(), chain.split(written.line)[1]
        return Written(entry, b"%s,%s" % (text, mac))

    scene.tell("The insider will rewrite its own entry as a search.")
    scene.insider.show(lambda log: list(map(harmless, log)))
    forge_while_alice_signs(scene)


def swapped_verdict(scene: Scene) -> None:
    """Remove the entry, and pass on the verifier's verdict about the true log."""
    line, insider = scene.needs("verifier").line, scene.insider
    ask = line.verify

    def verify(log_key: bytes, mac: bytes, _: bytes) -> bytes:
        lines = [each.line for each in insider.written()]
        start = [chain.split(each)[1].strip() for each in lines].index(mac) + 1
        return ask(log_key, mac, b"".join(lines[start:]))

    def once_it_has_signed(*_: object) -> None:
        insider.take_over(line, "verify", verify)

    scene.tell("The insider will have the verifier check the true log, not the one it shows.")
    insider.after("DESTROY_OBJECT CMK_private", do=once_it_has_signed)
    log_removal(scene)


def withheld_verdict(scene: Scene) -> None:
    """Sign, and keep the verifier's verdict from the auditor."""
    line, insider = scene.needs("verifier").line, scene.insider

    def once_it_has_signed(*_: object) -> None:
        insider.take_over(line, "verify", lambda *_: b"")
        scene.tell("The insider cuts the auditor off from the verifier.")

    insider.after("DESTROY_OBJECT CMK_private", do=once_it_has_signed)
    forge_while_alice_signs(scene)
