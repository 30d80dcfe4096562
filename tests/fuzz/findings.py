"""Inputs that once got past a parser: its name, the input, and words of the refusal it now gets."""

import tarfile


def _tar(*entries):
    headers = []
    for name, fields in entries:
        entry = tarfile.TarInfo(name)
        for field, value in fields.items():
            setattr(entry, field, value)
        headers.append(entry.tobuf(tarfile.PAX_FORMAT))
    return b"".join(headers)


_TOP = "backup", {"type": tarfile.DIRTYPE}
_SPARSE = {"pax_headers": {"GNU.sparse.map": "x"}}

FINDINGS = [
    ("provider", bytes.fromhex("b2400339c2392bb239"), "name"),  # a download by a long name
    ("private_key", b"(11:private-key(3:ecc(5:curve3:a\fb)))", "on a b"),
    ("enclave_pipe", b"\0\x93\0", "has stopped"),
    ("enclave_pipe", b"\1\7", "has stopped"),
    ("enclave_pipe", b"\0\x93\0\xa3get\xc0", "other arguments"),
    ("enclave_pipe", b"\1\x93\0\xa3get\x90", None),  # None: it is dealt with, and nothing is raised
    ("enclave_pipe", b"\0\x93\2\xa7Refused\xa3a\nb", "a b"),
    ("http_error", b'{"error": "Refused", "message": "", "retry": false}', "no reason"),
    ("json_text", b'\0{"two\\nlines": 1}', "two lines"),
    ("json_text", b'\0{"%s": 1}' % (b"long" * 1000), "unknown field"),
    ("json_text", b'\4{"two\\nlines": 1}', "two lines"),
    ("backup_archive", _tar(_TOP, ("backup/a", {"size": 1})) + b"a", "does not end where"),
    ("backup_archive", _tar(_TOP, ("backup/a", {}), ("backup/a", {})), "File exists"),
    ("backup_archive", _tar(_TOP, ("backup/" + "a" * 3000, {})), "too long"),
    ("backup_archive", _tar(_TOP, ("backup/a", {"type": tarfile.SYMTYPE})), "is not a file"),
    ("backup_archive", _tar(_TOP, ("backup/a", _SPARSE)), "not a valid archive"),
    ("mount_command", b'["sync", []]', "Invalid argument"),
    ("mount_command", b'["undelete", {"path": 1, "to": null}]', "Invalid argument"),
    ("mount_command", rb'["undelete", {"path": "a/\ud800", "to": null}]', None),
    (
        "difftest_cases",
        b'{"format": "pinfold-difftest", "version": {"seed": "01"}}',
        "whole number",
    ),
    ("mount_command", b"[" * 10_000, "Invalid argument"),
]
