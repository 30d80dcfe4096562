"""Seeds for the C firmware's target, firmware_shim/testing/fuzz.c, which says what an input is."""

import zlib

from fuzz import scenes
from fuzz.target import SEPARATOR
from pinfold.hardware.frames import Frame, Status
from pinfold.hardware.operations import Operation
from pinfold.safetypin import hsm_messages
from pinfold.safetypin.hsm.state import PROGRESS_RECORD, RECORD

_REQUESTS, _LINE, _FRAMES, _FLASH = (bytes([mode]) for mode in range(4))


def seeds():
    report = hsm_messages.REQUEST.encode(hsm_messages.GetReport())
    found = [
        _LINE + Frame(Status.REQUEST, 0xC0DB, report).encode(),
        _FRAMES + SEPARATOR.join([b"\1\7" + report, b"\2\7" + report, b"\4\1\6\0\1"]),
        _FLASH + b"\0\0\0\1\xff\xff\xff\xfe" + zlib.crc32(bytes(12)).to_bytes(4) + bytes(12),
    ]
    found += [_FRAMES + bytes([Status.MEASURE, 1, each, 0, 1]) for each in Operation]
    for records, requests in scenes.hsm_conversations():
        stored = [records.get(name, b"") for name in (RECORD, PROGRESS_RECORD)]
        found.append(_REQUESTS + SEPARATOR.join([*stored, *requests]))
    return found
