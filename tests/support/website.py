"""A site on loopback that knows nothing of Larch: one page, before Yubico's relying party."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from fido2.server import Fido2Server, reject_cross_origin

RP_ID = "shop.localhost"

PAGE = b"""<!doctype html><title>Shop</title><script nonce="n">
const post = async (path, body) =>
  (await fetch(path, { method: "POST", body: JSON.stringify(body) })).json();

async function register(user, changes, outer) {
  const options = { ...(await post("/register_begin", user)), ...changes };
  const publicKey = PublicKeyCredential.parseCreationOptionsFromJSON(options);
  window.credential = await navigator.credentials.create({ publicKey, ...outer });
  return post("/register_complete", credential);
}

async function logIn(user, changes, outer) {
  const options = { ...(await post("/login_begin", user)), ...changes };
  const publicKey = PublicKeyCredential.parseRequestOptionsFromJSON(options);
  window.credential = await navigator.credentials.get({ publicKey, ...outer });
  return post("/login_complete", credential);
}
</script>"""

POLICIES = {
    "/sandboxed": ("Content-Security-Policy", "sandbox allow-scripts"),
    "/forbidden": ("Permissions-Policy", "publickey-credentials-get=()"),
}


class Website(ThreadingHTTPServer):
    """Each `complete` answers with the name of the user whom the relying party has accepted."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = self.at(f"www.{RP_ID}")
        self.party = Fido2Server(
            {"id": RP_ID, "name": "Shop"},
            verify_origin=lambda origin: origin == self.origin,
            verify_top_origin=reject_cross_origin,
        )
        self.registered = []

    def at(self, host):
        """Chromium takes every name under localhost for loopback."""
        return f"http://{host}:{self.server_port}"

    def credentials(self, user):
        return [credential for owner, credential in self.registered if owner == user]

    def register_begin(self, user):
        self.user = user
        options, self.state = self.party.register_begin(
            {"id": user.encode(), "name": user, "displayName": user},
            credentials=self.credentials(user),
            extensions={"credProps": True},
        )
        return dict(options.public_key)

    def register_complete(self, response):
        accepted = self.party.register_complete(self.state, response)
        self.registered.append((self.user, accepted.credential_data))
        return self.user

    def login_begin(self, user):
        options, self.state = self.party.authenticate_begin(self.credentials(user))
        return dict(options.public_key)

    def login_complete(self, response):
        owners, known = zip(*self.registered, strict=True)
        return owners[known.index(self.party.authenticate_complete(self.state, known, response))]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        strict = ("Content-Security-Policy", "script-src 'nonce-n' 'unsafe-eval'")
        self.reply(PAGE, ("Content-Type", "text/html"), strict, POLICIES.get(self.path, strict))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.reply(json.dumps(getattr(self.server, self.path[1:])(body)).encode())

    def reply(self, body, *headers):
        self.send_response(200)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
