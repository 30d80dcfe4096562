"""The page as one HTML document, which allows only its own scripts and style."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass
from importlib.resources import files
from string import Template
from urllib.parse import urlsplit

from pinfold.cks.client import PROGRAM, ROUNDS
from pinfold.hardware.enclave import trust

_SCRIPTS = (  # each uses only those before it
    "bytes", "errors", "text", "quote", "channel", "client", "account",
    "dom", "identity", "code", "delegation", "audit", "keys", "main",
)  # fmt: skip


@dataclass(frozen=True)
class Document:
    html: str
    policy: str  # the Content-Security-Policy, which the HTML also holds

    @property
    def headers(self) -> dict[str, str]:
        return {
            "content-security-policy": f"{self.policy}; frame-ancestors 'none'",
            "cross-origin-opener-policy": "same-origin",
            "cross-origin-resource-policy": "same-origin",
            "x-content-type-options": "nosniff",
            "referrer-policy": "no-referrer",
            "cache-control": "no-store",
        }


def served(enclave: str | None) -> Document:
    """For the store that serves it. `enclave` is a measurement to trust, in place of Pinfold's."""
    return _document("'self'", enclave, None)


def standalone(url: str, fingerprint: str, enclave: str | None) -> Document:
    """For a file, which then works with that one store."""
    scheme, host = urlsplit(url)[:2]
    nameable = re.fullmatch(r"[a-z0-9.-]+(:\d+)?", host)  # a policy cannot name an IPv6 address
    source = f"{scheme}://{host}" if nameable else f"{scheme}:"
    return _document(source, enclave, {"url": url, "fingerprint": fingerprint})


def _document(reaches: str, enclave: str | None, pinned: dict[str, str] | None) -> Document:
    trusted = [enclave] if enclave else sorted({*trust.released(PROGRAM), trust.current(PROGRAM)})
    settings = {"pinned": pinned, "measurements": trusted, "rounds": ROUNDS}
    style, scripts = _read("style.css"), [_read(f"{name}.js") for name in _SCRIPTS]
    policy = (
        f"default-src 'none'; script-src {' '.join(map(_hash, scripts))}; "
        f"style-src {_hash(style)}; connect-src {reaches}; img-src data:; "
        "form-action 'none'; base-uri 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    )
    html = Template(_read("index.html")).substitute(
        policy=policy,
        style=style,
        settings=json.dumps(settings, indent=2).replace("<", "\\u003c"),
        scripts="\n".join(f"<script>{script}</script>" for script in scripts),
    )
    return Document(html, policy)


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
