"""The TPM 2.0 commands that an anchor needs. Indices take passwords, and keys a policy.

Names and layouts are those of the TPM 2.0 Library specification, parts 2 and 3.
"""

import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from pinfold.engines.p256 import Point
from pinfold.errors import DeviceUnavailable
from pinfold.hardware.features import Clock, Key
from pinfold.hardware.quote import BOOT_REGISTERS, Quote
from pinfold_backends.swtpm.channels import Channel


class _Command(IntEnum):
    NV_UndefineSpace = 0x122
    NV_DefineSpace = 0x12A
    CreatePrimary = 0x131
    NV_Increment = 0x134
    NV_Write = 0x137
    Shutdown = 0x145
    PolicyNV = 0x149
    NV_Read = 0x14E
    ECDH_ZGen = 0x154
    Quote = 0x158
    Sign = 0x15D
    FlushContext = 0x165
    NV_ReadPublic = 0x169
    StartAuthSession = 0x176
    GetCapability = 0x17A
    ReadClock = 0x181
    PolicyGetDigest = 0x189


_NO_SESSIONS, _SESSIONS, _HASHCHECK = 0x8001, 0x8002, 0x8024  # TPM_ST
_OWNER, _NO_HIERARCHY, _PASSWORD = 0x40000001, 0x40000007, 0x40000009  # TPM_RH
_SHA256, _NULL, _ECDSA, _ECC, _P256 = 0x0B, 0x10, 0x18, 0x23, 0x03  # TPM_ALG and TPM_ECC_CURVE
_TPM_PROPERTIES, _NV_BUFFER_MAX = 6, 0x12C  # TPM_CAP and TPM_PT
_POLICY_SESSION, _CONTINUE_SESSION, _EQUAL = 1, 1, 0  # TPM_SE, TPMA_SESSION and TPM_EO
_CAUTIOUS_NV_BUFFER = 512  # for a TPM that does not say

# Nothing here counts towards the dictionary-attack lock-out, which every power cut would bring
# nearer. The passwords are random, so they need no such protection.
_NV_ATTRIBUTES = 1 << 2 | 1 << 18 | 1 << 25  # AUTHWRITE, AUTHREAD, NO_DA
_NV_COUNTER = 1 << 4
# fixedTPM, fixedParent, sensitiveDataOrigin, adminWithPolicy, noDA
_KEY_ATTRIBUTES = 1 << 1 | 1 << 4 | 1 << 5 | 1 << 7 | 1 << 10
_RESTRICTED, _DECRYPT, _SIGN = 1 << 16, 1 << 17, 1 << 18
_USES = {Key.SIGNING: _SIGN, Key.AGREEMENT: _DECRYPT, Key.ATTESTATION: _SIGN | _RESTRICTED}

_NO_SUCH_HANDLE = 0x18B
_TRY_AGAIN = (0x908, 0x90A, 0x920, 0x922)  # YIELDED, TESTING, NV_RATE, RETRY
_PAUSES = (0, 0.01, 0.1, 0.5, 2)
_CAUSES = {
    0x100: "it has not been started up",
    0x101: "it is in failure mode",
    0x126: "the counter has moved on",
    0x12F: "the key takes no password",
    0x14B: "its NV memory is full",
    0x14C: "the index is taken",
    _NO_SUCH_HANDLE: "the index or key is not there",
    0x902: "it has no room for another key",
    0x903: "it has no room for another session",
    0x921: "it is locked out",
    0x99D: "the key's policy is not met",
    0x9A2: "the password is wrong",
}


class TpmError(DeviceUnavailable):
    """The TPM answered with an error."""

    code = 0


class Entity(NamedTuple):
    """An NV index or a loaded key."""

    handle: int
    password: bytes = b""
    session: int = _PASSWORD

    def __repr__(self) -> str:
        return f"Entity({self.handle:#x})"


class Policy(NamedTuple):
    """A session in which a condition has been met, and the digest that names the condition."""

    session: int
    digest: bytes


class _Response:
    def __init__(self, data: bytes, device: str) -> None:
        self._data, self._device = data, device

    def take(self, size: int) -> bytes:
        if size > len(self._data):
            raise DeviceUnavailable(f"{self._device}: a response is cut short")
        taken, self._data = self._data[:size], self._data[size:]
        return taken

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def sized(self) -> bytes:
        return self.take(self.number(2))

    def scalar(self) -> bytes:
        """A TPM may leave out leading zeros."""
        return self.sized().rjust(32, b"\0")

    def signature(self) -> bytes:
        self.take(4)  # the scheme and its hash
        return self.scalar() + self.scalar()


def _sized(data: bytes) -> bytes:
    return len(data).to_bytes(2) + data


class Tpm:
    def __init__(self, channel: Channel, owner_password: bytes = b"") -> None:
        self.name, self._channel = channel.name, channel
        self._owner = Entity(_OWNER, owner_password)

    def nv_policy(self, index: int) -> bytes | None:
        """The index's policy digest, or None if the index is free."""
        try:
            public = self._call(_Command.NV_ReadPublic, index.to_bytes(4))
        except TpmError as error:
            if error.code == _NO_SUCH_HANDLE:
                return None
            raise
        public.take(12)  # the size, index, name algorithm and attributes
        return public.sized()

    def nv_define(self, index: Entity, policy: bytes, size: int, *, counter: bool = False) -> None:
        attributes = _NV_ATTRIBUTES | (_NV_COUNTER if counter else 0)
        public = struct.pack(">IHI", index.handle, _SHA256, attributes) + _sized(policy)
        parameters = _sized(index.password) + _sized(public + size.to_bytes(2))
        self._authorised(_Command.NV_DefineSpace, self._owner, parameters)

    def nv_undefine(self, index: int) -> None:
        self._authorised(_Command.NV_UndefineSpace, self._owner, b"", index)

    def nv_read(self, index: Entity, size: int) -> bytes:
        data = b""
        for offset in range(0, size, self._nv_buffer):
            extent = struct.pack(">HH", min(self._nv_buffer, size - offset), offset)
            data += self._authorised(_Command.NV_Read, index, extent, index.handle).sized()
        return data

    def nv_write(self, index: Entity, data: bytes) -> None:
        """Not atomic: it takes a command for each bufferful."""
        for offset in range(0, len(data), self._nv_buffer):
            piece = _sized(data[offset : offset + self._nv_buffer]) + offset.to_bytes(2)
            self._authorised(_Command.NV_Write, index, piece, index.handle)

    def nv_increment(self, index: Entity) -> None:
        self._authorised(_Command.NV_Increment, index, b"", index.handle)

    def read_clock(self) -> Clock:
        _, clock, resets, _ = struct.unpack(">QQII", self._call(_Command.ReadClock).take(24))
        return Clock(restarts=resets, milliseconds=clock)

    @contextmanager
    def policy(self, index: Entity, value: bytes) -> Iterator[Policy]:
        """The condition that the caller has the index's password, and the index this value."""
        unbound, nonce = _NO_HIERARCHY.to_bytes(4) * 2, _sized(bytes(16))  # nothing is keyed by it
        kind = _sized(b"") + struct.pack(">BHH", _POLICY_SESSION, _NULL, _SHA256)
        session = self._call(_Command.StartAuthSession, unbound + nonce + kind).number(4)
        try:
            comparison = _sized(value) + struct.pack(">HH", 0, _EQUAL)
            self._authorised(_Command.PolicyNV, index, comparison, index.handle, session)
            yield Policy(session, self._call(_Command.PolicyGetDigest, session.to_bytes(4)).sized())
        finally:
            self._flush(session)

    @contextmanager
    def primary(self, use: Key, unique: bytes, policy: Policy) -> Iterator[tuple[Entity, Point]]:
        """Loads, for one use, the key that the TPM derives from its owner's seed and all three."""
        scheme = _NULL.to_bytes(2) if use is Key.AGREEMENT else struct.pack(">HH", _ECDSA, _SHA256)
        template = (
            struct.pack(">HHI", _ECC, _SHA256, _KEY_ATTRIBUTES | _USES[use])
            + _sized(policy.digest)
            + _NULL.to_bytes(2)
            + scheme
            + struct.pack(">HH", _P256, _NULL)
        )
        sensitive = _sized(_sized(b"") + _sized(b""))
        public = _sized(template + _sized(unique) + _sized(b""))
        no_creation_data = _sized(b"") + bytes(4)
        response = self._call(
            _Command.CreatePrimary,
            _OWNER.to_bytes(4) + _session(self._owner) + sensitive + public + no_creation_data,
            _SESSIONS,
        )
        handle = response.number(4)
        try:
            response.take(4 + 2 + len(template))  # two sizes, and the template again
            x, y = response.scalar(), response.scalar()
            public_key = Point(int.from_bytes(x), int.from_bytes(y))
            yield Entity(handle, session=policy.session), public_key
        finally:
            self._flush(handle)

    def sign(self, key: Entity, digest: bytes) -> bytes:
        no_ticket = struct.pack(">HIH", _HASHCHECK, _NO_HIERARCHY, 0)
        parameters = _sized(digest) + _NULL.to_bytes(2) + no_ticket
        return self._authorised(_Command.Sign, key, parameters).signature()

    def ecdh(self, key: Entity, peer: Point) -> bytes:
        point = _sized(_sized(peer.x.to_bytes(32)) + _sized(peer.y.to_bytes(32)))
        response = self._authorised(_Command.ECDH_ZGen, key, point)
        response.take(2)  # the point's size
        return response.scalar()

    def quote(self, key: Entity, challenge: bytes) -> Quote:
        parameters = _sized(challenge) + _NULL.to_bytes(2) + BOOT_REGISTERS
        response = self._authorised(_Command.Quote, key, parameters)
        return Quote(response.sized(), response.signature())

    def shut_down(self) -> None:
        """Saves the clock. Only for an emulator: a real TPM is the operating system's to stop."""
        if self._channel.is_open:
            with suppress(DeviceUnavailable):
                self._call(_Command.Shutdown, bytes(2))

    @cached_property
    def _nv_buffer(self) -> int:
        query = struct.pack(">III", _TPM_PROPERTIES, _NV_BUFFER_MAX, 1)
        response = self._call(_Command.GetCapability, query)
        response.take(5)  # whether there are more, and the capability
        if response.number(4) and response.number(4) == _NV_BUFFER_MAX:
            return response.number(4) or _CAUTIOUS_NV_BUFFER
        return _CAUTIOUS_NV_BUFFER

    def _flush(self, handle: int) -> None:
        if self._channel.is_open:  # on a new connection, the handle could be another's
            self._call(_Command.FlushContext, handle.to_bytes(4))

    def _authorised(
        self, command: _Command, entity: Entity, parameters: bytes, *others: int
    ) -> _Response:
        handles = b"".join(handle.to_bytes(4) for handle in (entity.handle, *others))
        response = self._call(command, handles + _session(entity) + parameters, _SESSIONS)
        response.take(4)  # the size of the parameters
        return response

    def _call(self, command: _Command, body: bytes = b"", tag: int = _NO_SESSIONS) -> _Response:
        for pause in _PAUSES:
            if pause:
                time.sleep(pause)
            data = self._channel.exchange(struct.pack(">HII", tag, 10 + len(body), command) + body)
            if (code := int.from_bytes(data[6:10])) not in _TRY_AGAIN:
                break
        if code:
            cause = _CAUSES.get(code, "it refused")
            error = TpmError(f"{self.name}: {cause} (TPM2_{command.name} gave {code:#x})")
            error.code = code
            raise error
        return _Response(data[10:], self.name)


def _session(entity: Entity) -> bytes:
    session = struct.pack(">IHB", entity.session, 0, _CONTINUE_SESSION) + _sized(entity.password)
    return len(session).to_bytes(4) + session
