// Stands in for navigator.credentials.create and get. This runs in the page's own world, where the
// page can change anything, so it only converts formats and nothing else trusts it.
(() => {
  "use strict";
  if (!window.PublicKeyCredential) return;

  const TIMEOUT_MS = { least: 10_000, usual: 300_000, most: 600_000 };
  const NOT_ALLOWED = "The operation either timed out or was not allowed.";
  const MESSAGES = {
    InvalidStateError: "The authenticator already holds one of the excluded credentials.",
    SecurityError: "This origin may not use that relying party ID.",
    TypeError: "The options are malformed, or over a limit of size.",
  };

  function failure(name) {
    const message = MESSAGES[name] ?? NOT_ALLOWED;
    return name === "TypeError" ? new TypeError(message) : new DOMException(message, name);
  }

  function encode(source) {
    const isView = ArrayBuffer.isView(source);
    if (!isView && Object.prototype.toString.call(source) !== "[object ArrayBuffer]") {
      throw new TypeError("A challenge or an id is not an ArrayBuffer or a view of one.");
    }
    const bytes = isView
      ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength)
      : new Uint8Array(source);
    const text = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
    return text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  }

  function decode(text) {
    const binary = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
    return Uint8Array.from(binary, (character) => character.charCodeAt(0)).buffer;
  }

  const text = (value) => (value === undefined ? undefined : String(value).toWellFormed());
  const descriptors = (list = []) => Array.from(list, ({ type, id }) => ({ type, id: encode(id) }));

  const creationOptions = (given) => ({
    rp: { id: text(given.rp.id) },
    user: { id: encode(given.user.id), name: text(given.user.name) },
    challenge: encode(given.challenge),
    pubKeyCredParams: Array.from(given.pubKeyCredParams, ({ type, alg }) => ({ type, alg: +alg })),
    excludeCredentials: descriptors(given.excludeCredentials),
    authenticatorSelection: {
      userVerification: text(given.authenticatorSelection?.userVerification),
    },
    extensions: { credProps: Boolean(given.extensions?.credProps) },
  });

  const requestOptions = (given) => ({
    rpId: text(given.rpId),
    challenge: encode(given.challenge),
    allowCredentials: descriptors(given.allowCredentials),
    userVerification: text(given.userVerification),
  });

  // The browser's classes have no constructors, so an instance's own members hide the native ones.
  function instance(Class, members) {
    const made = Object.create(Class.prototype);
    for (const [name, value] of Object.entries(members)) {
      const writable = typeof value === "function"; // libraries assign their own toJSON
      Object.defineProperty(made, name, { value, writable, configurable: true });
    }
    return made;
  }

  const attestation = (json) =>
    instance(AuthenticatorAttestationResponse, {
      clientDataJSON: decode(json.clientDataJSON),
      attestationObject: decode(json.attestationObject),
      getAuthenticatorData: () => decode(json.authenticatorData),
      getPublicKey: () => decode(json.publicKey),
      getPublicKeyAlgorithm: () => json.publicKeyAlgorithm,
      getTransports: () => [...json.transports],
    });

  const assertion = (json) =>
    instance(AuthenticatorAssertionResponse, {
      clientDataJSON: decode(json.clientDataJSON),
      authenticatorData: decode(json.authenticatorData),
      signature: decode(json.signature),
      userHandle: decode(json.userHandle),
    });

  const credential = (json, response) =>
    instance(PublicKeyCredential, {
      id: json.id,
      rawId: decode(json.rawId),
      type: json.type,
      authenticatorAttachment: json.authenticatorAttachment,
      response,
      getClientExtensionResults: () => structuredClone(json.clientExtensionResults),
      toJSON: () => structuredClone(json),
    });

  let requests = 0;

  // Resolves to {credential}, {error} or {useBrowser}.
  async function ask(ceremony, options, timeout, signal) {
    const id = ++requests;
    const send = (type, detail) => dispatchEvent(new CustomEvent(`pinfold-${type}`, { detail }));
    const over = new AbortController();
    const { least, usual, most } = TIMEOUT_MS;
    const wait = Math.min(Math.max(Number(timeout) || usual, least), most);
    let timer;
    try {
      return await new Promise((resolve, reject) => {
        const until = { signal: over.signal };
        signal?.addEventListener("abort", () => reject(signal.reason), until);
        const receive = ({ detail }) => resolve(JSON.parse(detail));
        addEventListener(`pinfold-reply-${id}`, receive, until);
        timer = setTimeout(() => resolve({ error: "NotAllowedError" }), wait);
        send("request", JSON.stringify({ id, ceremony, options }));
      });
    } finally {
      clearTimeout(timer);
      over.abort();
      send(`end-${id}`);
    }
  }

  function replace(ceremony, toOptions, toResponse) {
    const native = CredentialsContainer.prototype[ceremony];
    CredentialsContainer.prototype[ceremony] = async function (...given) {
      const { publicKey, signal, mediation = "optional" } = given[0] ?? {};
      if (!publicKey || !["optional", "required"].includes(mediation)) {
        return native.apply(this, given);
      }
      signal?.throwIfAborted();
      const reply = await ask(ceremony, toOptions(publicKey), publicKey.timeout, signal);
      if (reply.useBrowser) return native.apply(this, given);
      if (reply.error) throw failure(reply.error);
      return credential(reply.credential, toResponse(reply.credential.response));
    };
  }

  replace("create", creationOptions, attestation);
  replace("get", requestOptions, assertion);
})();
