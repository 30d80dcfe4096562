"""The HSM. It keeps two small records, and checks everything else that it is handed."""

from collections.abc import Callable
from typing import Any

from pinfold.common.encoding import Malformed
from pinfold.engines.p256 import InvalidPoint
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.hsm.auditor import Auditor
from pinfold.safetypin.hsm.checks import Refuse
from pinfold.safetypin.hsm.decryptor import Decryptor
from pinfold.safetypin.hsm.key_maker import KeyMaker
from pinfold.safetypin.hsm.membership import Membership
from pinfold.safetypin.hsm.state import Device


class Hsm:
    """Calling it with a request's bytes gives the reply's, so it serves as its own link."""

    def __init__(self, device: Device) -> None:
        self.meter = device.engine.meter
        auditor, decryptor = Auditor(device), Decryptor(device)
        member, keys = Membership(device, decryptor.forget), KeyMaker(device, decryptor.forget)
        # For each request: the phase that it is charged to, and what answers it.
        self._handlers: dict[type, tuple[str, Callable[[Any], m.Reply]]] = {
            m.Generate: ("keygen", member.generate),
            m.Introduce: ("keygen", member.introduce),
            m.Enrol: ("keygen", member.enrol),
            m.Retire: ("keygen", member.retire),
            m.Identify: ("keygen", member.identify),
            m.MakeSlots: ("keygen", keys.make_slots),
            m.Activate: ("keygen", keys.activate),
            m.DeriveKeys: ("keygen", keys.derive_keys),
            m.DeriveBlocks: ("keygen", keys.derive_blocks),
            m.GetReport: ("audit", auditor.report),
            m.Propose: ("audit", auditor.propose),
            m.Audit: ("audit", auditor.audit),
            m.Excuse: ("audit", auditor.excuse),
            m.Accept: ("audit", auditor.accept),
            m.Decrypt: ("location_hiding", decryptor.decrypt),
            m.Prepare: ("puncturable", decryptor.prepare),
            m.Commit: ("puncturable", decryptor.commit),
            m.Read: ("puncturable", decryptor.read),
        }

    def __call__(self, data: bytes) -> bytes:
        try:
            request = m.REQUEST.decode(data)
        except Malformed:
            return m.REPLY.encode(m.Refusal(m.Reason.MALFORMED))
        phase, handler = self._handlers[type(request)]
        with self.meter.phase(phase):
            try:
                reply = m.REPLY.encode(handler(request))
            except Refuse as refusal:
                reply = m.REPLY.encode(m.Refusal(refusal.reason))
            except InvalidPoint:
                reply = m.REPLY.encode(m.Refusal(m.Reason.MALFORMED))
            self.meter.count_exchange(received=len(data), sent=len(reply))
        return reply
