// Reaching a store. Nothing is sealed for an enclave until its quote has been checked.
"use strict";

const TRIES = 3;
const TIMEOUT = 120_000; // milliseconds

const unixTime = () => Math.floor(Date.now() / 1000);

class Client {
  #settings;
  #report = null;

  /** With no `fingerprint`, the first quote fixes it. */
  constructor(settings, fingerprint) {
    this.#settings = settings;
    this.fingerprint = fingerprint;
    this.url = settings.pinned?.url ?? new URL(".", location.href).href.slice(0, -1);
  }

  async attest() {
    this.#report = null;
    const report = await verifiedReport(await this.#post("attest"), this.#settings.measurements);
    if (report.fingerprint !== (this.fingerprint ??= report.fingerprint)) {
      throw badQuote(
        `this is another store: its fingerprint is ${report.fingerprint}, not ${this.fingerprint}`,
      );
    }
    return (this.#report = report);
  }

  /** The enclave's reply, which may be a refusal. A call that is sent again keeps its `id`. */
  async exchange(id, login, request) {
    for (let tries = 1; ; tries++) {
      const report = this.#report ?? (await this.attest());
      const sealed = await seal(report, { id, time: unixTime(), login, request });
      try {
        return await openReply(sealed.key, await this.#post("call", sealed.request));
      } catch (error) {
        if (error.kind !== "StaleQuote" || tries === TRIES) throw error;
        this.#report = null;
      }
    }
  }

  async #post(route, body) {
    const { pinned } = this.#settings;
    const url = `${this.url}/cks/v1/${route}${pinned ? `?fingerprint=${pinned.fingerprint}` : ""}`;
    const signal = AbortSignal.timeout(TIMEOUT);
    let response, data;
    try {
      response = await fetch(url, { method: "POST", body, redirect: "error", signal });
      data = new Uint8Array(await response.arrayBuffer());
    } catch {
      const other = pinned ? ", or it is not the store that this copy was made for" : "";
      throw new Failure("ServiceUnavailable", `there is no answer from ${this.url}${other}`);
    }
    if (response.status !== 200) throw hostFailure(response.status, data);
    return data;
  }
}

/** These are the host's words, so they must never pass for the enclave's. */
function hostFailure(status, data) {
  try {
    const { error, message } = fromJson(data);
    const kind = error === "StaleQuote" ? error : "ServiceUnavailable";
    return new Failure(kind, `the server says: ${message.slice(0, 500)}`);
  } catch {
    return new Failure("ServiceUnavailable", `the server answers with HTTP status ${status}`);
  }
}
