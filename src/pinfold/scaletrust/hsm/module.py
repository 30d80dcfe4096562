"""A PKCS#11 module, through ctypes.

A binding with key objects reads attributes unasked, and refuses some commands itself. Here the
token gets exactly the calls that the log shows, and gives its own refusals.
"""

import ctypes
from ctypes import byref, c_ulong, c_void_p
from pathlib import Path
from typing import Any

from pinfold.errors import DeviceUnavailable
from pinfold.scaletrust.hsm.commands import Arguments, Template
from pinfold.scaletrust.hsm.cryptoki import Attribute, Mask, Mechanism, code_name

MAX_OUTPUT = 2**13  # bytes
_OS_LOCKING, _SERIAL_AND_WRITABLE, _OFFICER, _USER = 2, 6, 0, 1
_MAX_SLOTS = _FOUND_AT_ONCE = 256
_OAEP = Mechanism.SHA_1, Mask.SHA_1, 1, 0, 0  # all that SoftHSM takes


class TokenError(DeviceUnavailable):
    code = 0


class _Item(ctypes.Structure):
    """CK_ATTRIBUTE, or CK_MECHANISM."""

    _fields_ = ("type", c_ulong), ("value", c_void_p), ("size", c_ulong)


class Module:
    """One for a process. Its sessions may be used at once, each by one thread."""

    def __init__(self, path: Path) -> None:
        try:
            self._library = ctypes.CDLL(str(path))
            self.call("C_Initialize", (c_ulong * 6)(0, 0, 0, 0, _OS_LOCKING, 0))
        except (OSError, AttributeError) as error:
            raise DeviceUnavailable(f"{path} is not a PKCS#11 module: {error}") from None

    def call(self, name: str, *arguments: Any) -> None:
        wide = (c_ulong(each) if isinstance(each, int) else each for each in arguments)
        if code := getattr(self._library, name)(*wide) & 0xFFFFFFFF:
            error = TokenError(f"the token answers {name} with {code_name(code)}")
            error.code = code
            raise error

    def slot(self, label: str) -> int:
        for slot in self._slots():
            self.call("C_GetTokenInfo", slot, info := ctypes.create_string_buffer(512))
            if info.raw[:32] == label.encode().ljust(32):
                return slot
        raise DeviceUnavailable(f"the PKCS#11 module has no token {label!r}")

    def initialise(self, label: str, pin: bytes) -> None:
        """Makes the token of an empty SoftHSM."""
        self.call("C_InitToken", self._slots()[0], pin, len(pin), label.encode().ljust(32))
        session = Session(self, self.slot(label))
        self.call("C_Login", session.handle, _OFFICER, pin, len(pin))
        self.call("C_InitPIN", session.handle, pin, len(pin))
        session.close()

    def _slots(self) -> list[int]:
        slots, count = (c_ulong * _MAX_SLOTS)(), c_ulong(_MAX_SLOTS)
        self.call("C_GetSlotList", 1, slots, byref(count))
        return list(slots[: count.value])


class Session:
    """What it makes, other than token objects, lasts until it is closed."""

    def __init__(self, module: Module, slot: int) -> None:
        module.call(
            "C_OpenSession", slot, _SERIAL_AND_WRITABLE, None, None, byref(own := c_ulong())
        )
        self._module, self.handle = module, own.value
        self._buffer = ctypes.create_string_buffer(MAX_OUTPUT)

    def log_in(self, pin: bytes) -> None:
        """For all the sessions of this process."""
        self._call("C_Login", _USER, pin, len(pin))

    def close(self) -> None:
        self._call("C_CloseSession")

    def generate_key(self, given: Arguments) -> int:
        return self._made("C_GenerateKey", _mechanism(given), *_template(given.template))

    def generate_key_pair(self, given: Arguments) -> tuple[int, int]:
        templates, public = (
            (*_template(given.public_template), *_template(given.template)),
            c_ulong(),
        )
        private = self._made("C_GenerateKeyPair", _mechanism(given), *templates, byref(public))
        return private, public.value

    def wrap_key(self, key: int, wrapping: int, given: Arguments) -> bytes:
        return self._output("C_WrapKey", _mechanism(given), wrapping, key)

    def unwrap_key(self, unwrapping: int, given: Arguments) -> int:
        wrapped, template = (given.data, len(given.data)), _template(given.template)
        return self._made("C_UnwrapKey", _mechanism(given), unwrapping, *wrapped, *template)

    def transform(self, name: str, key: int, given: Arguments) -> bytes:
        """`name` is C_Sign, C_Encrypt or C_Decrypt."""
        self._call(f"{name}Init", _mechanism(given), key)
        return self._output(name, given.data, len(given.data))

    def create_object(self, template: Template) -> int:
        return self._made("C_CreateObject", *_template(template))

    def destroy_object(self, handle: int) -> None:
        self._call("C_DestroyObject", handle)

    def find_objects(self, template: Template) -> list[int]:
        self._call("C_FindObjectsInit", *_template(template))
        found, page, count = list[int](), (c_ulong * _FOUND_AT_ONCE)(), c_ulong(1)
        try:
            while count.value:
                self._call("C_FindObjects", page, len(page), byref(count))
                found += page[: count.value]
        finally:
            self._call("C_FindObjectsFinal")
        return found

    def get_attribute(self, handle: int, attribute: int) -> bytes:
        item = _Item(attribute, ctypes.addressof(self._buffer), MAX_OUTPUT)
        self._call("C_GetAttributeValue", handle, byref(item), 1)
        return ctypes.string_at(self._buffer, item.size)

    def set_attributes(self, handle: int, template: Template) -> None:
        self._call("C_SetAttributeValue", handle, *_template(template))

    def _call(self, name: str, *arguments: Any) -> None:
        self._module.call(name, self.handle, *arguments)

    def _made(self, name: str, *arguments: Any) -> int:
        self._call(name, *arguments, byref(handle := c_ulong()))
        return handle.value

    def _output(self, name: str, *arguments: Any) -> bytes:
        self._call(name, *arguments, self._buffer, byref(size := c_ulong(MAX_OUTPUT)))
        return ctypes.string_at(self._buffer, size.value)


def _mechanism(given: Arguments) -> Any:
    """Other parameters hold pointers, which no caller may choose."""
    numbers = {Mechanism.RSA_PKCS_OAEP: _OAEP, Mechanism.RSA_PKCS_PSS: given.pss}
    if chosen := numbers.get(given.mechanism):  # type: ignore[call-overload]
        return _items({given.mechanism: (c_ulong * len(chosen))(*chosen)})
    return byref(_Item(given.mechanism, None, 0))


def _template(template: Template | dict[int, bool]) -> tuple[Any, int]:
    """SoftHSM refuses whatever follows the attribute that makes an unwrapped key unmodifiable."""
    ordered = sorted(template, key=lambda kind: kind == Attribute.MODIFIABLE)
    return _items({kind: _value(template[kind]) for kind in ordered}), len(template)


def _value(value: bool | int | bytes | dict[int, bool]) -> Any:
    if isinstance(value, dict):
        return _template(value)[0]
    if isinstance(value, bytes):
        return ctypes.create_string_buffer(value, len(value))
    return ctypes.c_ubyte(value) if isinstance(value, bool) else c_ulong(value)


def _items(values: dict[int, Any]) -> Any:
    fields = [(kind, ctypes.addressof(each), ctypes.sizeof(each)) for kind, each in values.items()]
    items = (_Item * len(fields))(*(_Item(*each) for each in fields))
    vars(items)["values"] = values  # which must outlive the call
    return items
