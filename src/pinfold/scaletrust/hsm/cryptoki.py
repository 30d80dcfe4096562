"""The numbers of PKCS#11 2.40 that ScaleTrust uses."""

from enum import IntEnum


class Attribute(IntEnum):
    CLASS = 0x000
    TOKEN = 0x001
    PRIVATE = 0x002
    LABEL = 0x003
    VALUE = 0x011
    KEY_TYPE = 0x100
    SENSITIVE = 0x103
    ENCRYPT = 0x104
    DECRYPT = 0x105
    WRAP = 0x106
    UNWRAP = 0x107
    SIGN = 0x108
    VERIFY = 0x10A
    DERIVE = 0x10C
    MODULUS = 0x120
    MODULUS_BITS = 0x121
    PUBLIC_EXPONENT = 0x122
    VALUE_LEN = 0x161
    EXTRACTABLE = 0x162
    LOCAL = 0x163
    NEVER_EXTRACTABLE = 0x164
    MODIFIABLE = 0x170
    COPYABLE = 0x171
    EC_PARAMS = 0x180
    EC_POINT = 0x181
    UNWRAP_TEMPLATE = 0x40000212


class Class(IntEnum):
    DATA = 0
    PUBLIC_KEY = 2
    PRIVATE_KEY = 3
    SECRET_KEY = 4


class KeyType(IntEnum):
    RSA = 0x00
    EC = 0x03
    GENERIC_SECRET = 0x10
    AES = 0x1F


class Mechanism(IntEnum):
    RSA_PKCS_KEY_PAIR_GEN = 0x0000
    RSA_PKCS = 0x0001
    RSA_PKCS_OAEP = 0x0009
    RSA_PKCS_PSS = 0x000D
    SHA_1 = 0x0220
    SHA256 = 0x0250
    SHA384 = 0x0260
    SHA512 = 0x0270
    GENERIC_SECRET_KEY_GEN = 0x0350
    EC_KEY_PAIR_GEN = 0x1040
    ECDSA = 0x1041
    AES_KEY_GEN = 0x1080
    AES_ECB = 0x1081
    AES_KEY_WRAP_PAD = 0x210A  # RFC 5649


class Mask(IntEnum):
    """MGF1, by its hash."""

    SHA_1 = 1
    SHA256 = 2
    SHA384 = 3
    SHA512 = 4


class Code(IntEnum):
    OK = 0x000
    GENERAL_ERROR = 0x005
    ARGUMENTS_BAD = 0x007
    ATTRIBUTE_READ_ONLY = 0x010
    ATTRIBUTE_SENSITIVE = 0x011
    ATTRIBUTE_TYPE_INVALID = 0x012
    ACTION_PROHIBITED = 0x01B
    DEVICE_MEMORY = 0x031
    KEY_HANDLE_INVALID = 0x060
    KEY_FUNCTION_NOT_PERMITTED = 0x068
    KEY_NOT_WRAPPABLE = 0x069
    KEY_UNEXTRACTABLE = 0x06A
    MECHANISM_INVALID = 0x070
    OBJECT_HANDLE_INVALID = 0x082
    PIN_INCORRECT = 0x0A0
    TEMPLATE_INCOMPLETE = 0x0D0
    TEMPLATE_INCONSISTENT = 0x0D1
    WRAPPED_KEY_INVALID = 0x110


_NAMES = {code.value: code.name for code in Code}


def code_name(code: int) -> str:
    return _NAMES.get(code, f"ERROR_{code:X}")
