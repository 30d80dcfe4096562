// The one-round channel (section 4.1): the twin of `channel.py`.
"use strict";

const PADDING = 256;

const gcm = (count) => ({ name: "AES-GCM", iv: joined(new Uint8Array(11), [count]) });

/** The request, and the key to its reply. */
async function seal(report, call) {
  const { subtle } = crypto;
  const own = await subtle.generateKey({ name: "ECDH", namedCurve: "P-256" }, false, [
    "deriveBits",
  ]);
  const point = new Uint8Array(await subtle.exportKey("raw", own.publicKey));
  const agreement = { name: "ECDH", public: report.channelKey };
  const shared = new Uint8Array(await subtle.deriveBits(agreement, own.privateKey, 256));
  const secret = await sha256(joined(utf8("pinfold/cks/channel\0"), report.context, point, shared));
  const key = await subtle.importKey("raw", secret, "AES-GCM", false, ["encrypt", "decrypt"]);
  const sealed = new Uint8Array(await subtle.encrypt(gcm(0), key, padded(call)));
  return { request: joined([1], report.context.subarray(0, 8), point, sealed), key };
}

function padded(call) {
  const json = utf8(JSON.stringify(call));
  return joined(json, utf8(" ".repeat((PADDING - (json.length % PADDING)) % PADDING)));
}

async function openReply(key, sealed) {
  try {
    return fromJson(await crypto.subtle.decrypt(gcm(1), key, sealed));
  } catch {
    throw new Failure(
      "Refused",
      "the reply is not the enclave's answer to this request, which may have been carried out",
    );
  }
}
