"""Runs commands on the token, several at once, and logs each before its result is seen."""

import os
import re
import sys
import threading
from collections import Counter
from itertools import count

from pinfold.common.encoding import pack
from pinfold.scaletrust.hsm import chain
from pinfold.scaletrust.hsm.certificates import Certified, KeyFacts, sign
from pinfold.scaletrust.hsm.commands import HANDLES_USED, Arguments, Command, F, Result, digest
from pinfold.scaletrust.hsm.cryptoki import Attribute, Class, Code
from pinfold.scaletrust.hsm.factory import Memory
from pinfold.scaletrust.hsm.log_formats import Entry
from pinfold.scaletrust.hsm.module import Session, TokenError

MAX_MESSAGE = 2**17  # characters, of an external entry
MAX_FOUND = 2**14  # handles
_MESSAGE = re.compile(rb"[\w+/=-]*")
_CERTIFIED = (
    *(Attribute.LOCAL, Attribute.SENSITIVE, Attribute.NEVER_EXTRACTABLE, Attribute.MODIFIABLE),
    *(Attribute.COPYABLE, Attribute.UNWRAP, Attribute.DECRYPT, Attribute.SIGN, Attribute.DERIVE),
)
_ALONE = F.FIND_OBJECTS, F.CREATE_OBJECT
_TRANSFORMS = {F.SIGN: "C_Sign", F.ENCRYPT: "C_Encrypt", F.DECRYPT: "C_Decrypt"}


class Device:
    """Its handles are its own, and none is used twice while it is on.

    An auditor relies on the log's order: an object's making comes first, and its destruction last.
    So a search waits for every other command, and a destruction for those that use its object.
    """

    def __init__(self, memory: Memory, log: chain.LogFile, capacity: int) -> None:
        self._memory, self._log, self._capacity = memory, log, capacity
        self._turn, self._running, self._busy = threading.Condition(), 0, Counter[int]()
        self._real, self._own, self._numbers = dict[int, int](), dict[int, int](), count(1)
        self._stored: set[int] | None = None  # counted when it is first needed
        self._record(0, Command(F.POWER_ON), Result(Code.OK))

    def run(self, session: Session, number: int, command: Command) -> Result:
        function, handles = command.function, command.handles
        if not _is_well_formed(command):
            return Result(Code.ARGUMENTS_BAD)
        with self._turn:
            if function in _ALONE or function == F.DESTROY_OBJECT:
                self._turn.wait_for(
                    lambda: not (self._busy[handles[0]] if handles else self._running)
                )
                return self._record(number, command, self._try(session, command))
            self._running += 1
            self._busy.update(handles)
        try:
            result = self._try(session, command)
            with self._turn:
                return self._record(number, command, result)
        finally:
            with self._turn:
                self._running -= 1
                self._busy -= Counter(handles)
                self._turn.notify_all()

    def close(self, session: Session) -> None:
        with self._turn:
            self._turn.wait_for(lambda: not self._running)
            session.close()

    def _try(self, session: Session, command: Command) -> Result:
        """With the token's own handles."""
        real = [self._real.get(each, 0) for each in command.handles]
        try:
            if not all(real):
                return Result(Code.OBJECT_HANDLE_INVALID)
            made = self._execute(session, command.function, real, command.arguments)
        except TokenError as error:
            return Result(error.code)
        return Result(Code.OK, (), made) if isinstance(made, bytes) else Result(Code.OK, made)

    def _execute(
        self, session: Session, function: F, real: list[int], given: Arguments
    ) -> bytes | tuple[int, ...]:
        match function:
            case F.SIGN | F.ENCRYPT | F.DECRYPT:
                return session.transform(_TRANSFORMS[function], real[0], given)
            case F.GENERATE_KEY:
                return (session.generate_key(given),)
            case F.GENERATE_KEY_PAIR:
                return session.generate_key_pair(given)
            case F.WRAP_KEY:
                return session.wrap_key(real[0], real[1], given)
            case F.UNWRAP_KEY:
                return (session.unwrap_key(real[0], given),)
            case F.CREATE_OBJECT:
                return (self._create(session, given),)
            case F.FIND_OBJECTS:
                return tuple(session.find_objects(given.template)[:MAX_FOUND])
            case F.GET_ATTRIBUTE:
                return session.get_attribute(real[0], given.attribute)
            case F.CERTIFY_KEY:
                return self._certify(session, real[0])
            case F.SET_ATTRIBUTE:
                session.set_attributes(real[0], given.template)
            case F.DESTROY_OBJECT:
                session.destroy_object(real[0])
                del self._real[self._own.pop(real[0])]
                (self._stored or set()).discard(real[0])
        return b""

    def _create(self, session: Session, given: Arguments) -> int:
        """SoftHSM is never full, so room for data objects is counted here."""
        if not given.template.get(Attribute.TOKEN):
            return session.create_object(given.template)
        if self._stored is None:
            self._stored = set(session.find_objects({Attribute.CLASS: Class.DATA}))
        if len(self._stored) >= self._capacity:
            full = TokenError("the token is full")
            full.code = Code.DEVICE_MEMORY
            raise full
        self._stored.add(handle := session.create_object(given.template))
        return handle

    def _certify(self, session: Session, key: int) -> bytes:
        numbers = (
            session.get_attribute(key, a) for a in (Attribute.MODULUS, Attribute.PUBLIC_EXPONENT)
        )
        flags = {int(each): any(session.get_attribute(key, each)) for each in _CERTIFIED}
        said = sign(self._memory.private_key, KeyFacts(next(numbers), next(numbers), flags))
        return pack(Certified(self._memory.identity, said))

    def _record(self, session: int, command: Command, result: Result) -> Result:
        """Returns the result, with this device's handles."""
        function, given = command.function, command.arguments
        made = tuple(self._handle(each, function != F.FIND_OBJECTS) for each in result.handles)
        head = self._log.count + 1, session, function, int(result.code), command.handles, made
        if function == F.EXTERNAL_LOG:
            entry = Entry(*head, given.data.decode())
        else:
            entry = Entry(*head, "", digest(given), digest(result.data))
        try:
            self._log.append(entry)
        except OSError as error:  # an HSM that cannot log must stop
            print(f"the HSM cannot write its log: {error.strerror or error}", file=sys.stderr)
            os._exit(1)
        return Result(result.code, made, result.data)

    def _handle(self, real: int, is_new: bool) -> int:
        if is_new or real not in self._own:
            self._real.pop(self._own.get(real, 0), None)  # its object went with its session
            self._own[real] = own = next(self._numbers)
            self._real[own] = real
        return self._own[real]


def _is_well_formed(command: Command) -> bool:
    data = command.arguments.data
    if command.function == F.EXTERNAL_LOG and not (
        len(data) <= MAX_MESSAGE and _MESSAGE.fullmatch(data)
    ):
        return False
    return command.function != F.POWER_ON and len(command.handles) == HANDLES_USED[command.function]
