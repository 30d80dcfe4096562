"""The bytes of each type of master key, as the token really keeps it."""

from pathlib import Path
from typing import get_args

from cryptography.hazmat.primitives.keywrap import aes_key_unwrap_with_padding

from pinfold.scaletrust import Service, tenant_file
from pinfold.scaletrust.enclave.script import Script
from pinfold.scaletrust.host import Host
from pinfold.scaletrust.hsm.cryptoki import Attribute, Class
from pinfold.scaletrust.messages import KeyType


def stored(empty: Path) -> dict[str, tuple[int, int]]:
    """In the clear and wrapped. Each is read from the token, and opened with its tenant's KEK."""
    sizes = {}
    with Service.create(empty / "service") as service:
        tenant = service.create_vhsm(file := empty / "tenant")
        host = service._link()
        assert isinstance(host, Host)
        for type in get_args(KeyType):
            tenant.generate_key(type) if type == "aes" else tenant.generate_key_pair(type, type)
            script = Script()
            value = script.get(script.find({Attribute.CLASS: Class.DATA}), Attribute.VALUE)
            [script.results] = host.line.run_all([(b"", script.steps)])
            wrapped, kek = script[value].data, tenant_file.read(file).keys[type].kek
            sizes[type] = len(aes_key_unwrap_with_padding(kek, wrapped)), len(wrapped)
            tenant.destroy_key(type)
    return sizes
