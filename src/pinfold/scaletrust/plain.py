"""The baseline: an ordinary key service on the same HSM, with no enclave and no audit.

Its master keys are token objects that cannot be extracted. TLS ends at the host.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

import msgspec

from pinfold.common.encoding import Format, Record, pack
from pinfold.errors import Refused
from pinfold.hardware import softhsm
from pinfold.scaletrust import envelopes, folder, signing, templates, tls
from pinfold.scaletrust import messages as m
from pinfold.scaletrust.enclave.marks import Holding, Role
from pinfold.scaletrust.enclave.script import Script
from pinfold.scaletrust.enclave.uses import DATA_KEY_SIZE
from pinfold.scaletrust.hsm.commands import Arguments, F
from pinfold.scaletrust.hsm.cryptoki import Attribute as A
from pinfold.scaletrust.hsm.factory import Token
from pinfold.scaletrust.line import Line
from pinfold.scaletrust.links import Link
from pinfold.scaletrust.private_keys import EcKey, RsaKey, held
from pinfold.scaletrust.results import DataKey
from pinfold.scaletrust.session import Tunnel

Operation = Literal["generate", "encrypt", "data key", "decrypt", "sign"]
_UNWATCHED = Holding(Role.DATA)
_READABLE = templates.DATA | {A.SENSITIVE: False}


class _Request(Record):
    operation: Operation
    tenant: str
    name: str
    type: m.KeyType
    inputs: list[bytes]
    pss: tuple[int, int, int] | None


_REQUEST = Format[_Request]("request", _Request)
_REPLY = msgspec.msgpack.Decoder(list[bytes] | str)  # or why not


class PlainHost:
    """A link, as ScaleTrust's host is. It is for experiments, and believes a tenant's name."""

    def __init__(self, line: Line) -> None:
        self.line, self._lock = line, threading.Lock()
        self.handles: dict[tuple[str, str], int] = {}  # by tenant and name
        self._context, self._certificate = tls.server_context()
        self._connections: dict[bytes, tls.Connection] = {}

    def attest(self) -> bytes:
        """Only its TLS certificate."""
        return self._certificate

    def call(self, arrival: bytes) -> bytes:
        return self.process([arrival])[0]

    def process(self, arrivals: Sequence[bytes]) -> list[bytes]:
        with self._lock:
            ends = [self._connection(each[: tls.ID_SIZE]) for each in arrivals]
            messages = [
                end.receive(a[tls.ID_SIZE :]) for end, a in zip(ends, arrivals, strict=True)
            ]
            replies = iter(self._answer([_REQUEST.decode(each) for each in messages if each]))
            return [
                end.send(pack(next(replies)) if message else b"")
                for end, message in zip(ends, messages, strict=True)
            ]

    def run(self, scripts: Sequence[Script]) -> None:
        claimed = self.line.run_all([(b"", each.steps) for each in scripts])
        for script, results in zip(scripts, claimed, strict=True):
            script.results = results

    def _connection(self, id: bytes) -> tls.Connection:
        if id not in self._connections:
            self._connections[id] = tls.Connection(self._context, server=True)
        return self._connections[id]

    def _answer(self, requests: list[_Request]) -> Iterator[list[bytes] | str]:
        scripts = [Script() for _ in requests]
        outputs = list(map(self._write, scripts, requests))
        self.run(scripts)
        for request, script, steps in zip(requests, scripts, outputs, strict=True):
            if error := script.failure():
                yield str(error)
                continue
            if request.operation == "generate":
                self.handles[request.tenant, request.name] = script[steps[0]].handles[0]
            yield [script[each].data for each in steps]

    def _write(self, script: Script, request: _Request) -> list[int]:
        """Returns the steps whose outputs are the reply."""
        if request.operation == "generate":
            return _generate(script, request.type)
        key = self.handles.get((request.tenant, request.name), 2**62)
        if request.operation == "sign":
            mechanism = templates.signing(request.type, request.pss)
            given = (Arguments(each, mechanism, pss=request.pss) for each in request.inputs)
            return [script.add(F.SIGN, (key,), each) for each in given]
        if request.operation == "encrypt":
            template = _READABLE | {A.VALUE: request.inputs[0]}
            data = script.add(F.CREATE_OBJECT, (), Arguments(template=template))
        elif request.operation == "decrypt":
            data = script.unwrap(request.inputs[0], _READABLE, _UNWATCHED, under=key)
        else:
            data = script.generate(_READABLE, _UNWATCHED, DATA_KEY_SIZE)
        steps = [] if request.operation == "decrypt" else [script.wrap(data, under=key)]
        steps += [] if request.operation == "encrypt" else [script.get(data, A.VALUE)]
        script.destroy(data)
        return steps


def _generate(script: Script, type: m.KeyType) -> list[int]:
    if type == "aes":
        return [script.generate(templates.master(type, A.TOKEN, A.WRAP, A.UNWRAP), _UNWATCHED)]
    halves = templates.master(type, A.TOKEN, A.SIGN), templates.public(templates.KINDS[type])
    private, public = script.generate_pair(*halves)
    number = script.get(public, A.EC_POINT if type == "p256" else A.MODULUS)
    script.destroy(public)
    return [private, number]


class PlainTenant:
    """The calls of a `Tenant` that the applications make."""

    def __init__(self, link: Link, tenant: str) -> None:
        self._tunnel, self._tenant, self._lock = (
            Tunnel(link, link.attest()),
            tenant,
            threading.Lock(),
        )
        self.known: dict[str, m.KeyInfo] = {}

    def generate_key(self, name: str) -> None:
        self.generate_key_pair(name, "aes")

    def generate_key_pair(self, name: str, type: m.KeyType = "p256") -> None:
        public = self._ask("generate", name, type)[-1]
        self.known[name] = m.KeyInfo(b"", b"", type, public[-65:] if type == "p256" else public)

    def encrypt(self, name: str, data: bytes) -> bytes:
        return (
            len(data).to_bytes(2) + self._ask("encrypt", name, inputs=[envelopes.framed(data)])[0]
        )

    def generate_data_key(self, name: str) -> DataKey:
        blob, frame = self._ask("data key", name)
        return DataKey(frame[-32:], (32).to_bytes(2) + blob)

    def decrypt(self, name: str, ciphertext: bytes) -> bytes:
        (frame,) = self._ask("decrypt", name, inputs=[ciphertext[2:]])
        return frame[envelopes.SALT :][: int.from_bytes(ciphertext[:2])]

    def sign(self, name: str, data: bytes) -> bytes:
        return self.sign_all(name, [data])[0]

    def sign_all(self, name: str, messages: Sequence[bytes]) -> list[bytes]:
        scheme = signing.Scheme()
        return self._sign(name, scheme, list(map(scheme.digest, messages)))

    def private_key(self, name: str) -> RsaKey | EcKey:
        public = signing.public_key(self.known[name])
        return held(public, lambda scheme, digest: self._sign(name, scheme, [digest])[0])

    def _sign(self, name: str, scheme: signing.Scheme, digests: list[bytes]) -> list[bytes]:
        type = self.known[name].type
        inputs = [scheme.input(type, each) for each in digests]
        return [signing.encoded(type, s) for s in self._ask("sign", name, type, inputs, scheme.pss)]

    def _ask(
        self,
        operation: Operation,
        name: str,
        type: m.KeyType = "aes",
        inputs: Sequence[bytes] = (),
        pss: tuple[int, int, int] | None = None,
    ) -> list[bytes]:
        request = _Request(operation, self._tenant, name, type, list(inputs), pss)
        with self._lock:
            reply: list[bytes] | str = _REPLY.decode(
                self._tunnel.exchange(_REQUEST.encode(request))
            )
        if isinstance(reply, str):
            raise Refused(reply)
        return reply


@contextmanager
def plain_service(empty: Path) -> Iterator[PlainHost]:
    """On a new token in that folder, for as long as the block lasts."""
    empty.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.install(empty, Token(None, softhsm.LABEL, 10**7), "digests")
    with closing(folder.switched_on(empty)) as line:
        yield PlainHost(line)
