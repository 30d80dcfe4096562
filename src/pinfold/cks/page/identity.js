// Which store this is: its quote, and the fingerprint that it must have.
"use strict";

class Identity {
  #settings;
  #changed;
  #typed = null;
  #turn = 0; // only the latest check counts
  #slot = `pinfold/cks/fingerprint ${location.pathname}`;

  /** Null unless the last quote was good. */
  client = null;

  /** `changed` is called whenever `client` is. */
  constructor(settings, changed) {
    this.#settings = settings;
    this.#changed = changed;
    byId("served-note").hidden = byId("fingerprint-form").hidden = Boolean(settings.pinned);
    byId("copy-note").hidden = !settings.pinned;
    byId("check-again").onclick = () => this.check();
    onSubmit(byId("fingerprint-form"), () => {
      this.#typed = canonicalFingerprint(byId("expected").value);
      this.check();
    });
  }

  /** A typed fingerprint is remembered even if the store lacks it, so a reload still refuses. */
  async check() {
    const [{ pinned }, typed, turn] = [this.#settings, this.#typed, ++this.#turn];
    if (typed) this.#remember(typed);
    this.client = null;
    this.#changed();
    const known = pinned?.fingerprint ?? typed ?? this.#recall();
    const client = new Client(this.#settings, known);
    byId("address").textContent = client.url;
    byId("copy-command").textContent = `pinfold cks page ${client.url} --out keys.html`;
    try {
      if (!crypto.subtle) throw badInput("this page needs https://, or a store on this machine");
      const report = await client.attest();
      if (turn !== this.#turn) return;
      const kept = !pinned && this.#remember(report.fingerprint);
      let basis = "This browser cannot remember the fingerprint, so compare it each time.";
      if (pinned) basis = "It has the fingerprint that is pinned in this file.";
      else if (typed) basis = "It has the fingerprint that you typed.";
      else if (known) basis = "It has the same fingerprint as on your last visit.";
      else if (kept) basis = "First visit: compare its fingerprint with the one you were given.";
      this.#accept(client, report, basis, Boolean(known));
    } catch (error) {
      if (turn === this.#turn) this.refuse(error);
    }
  }

  refuse(error) {
    const verdict = error.kind === "BadQuote" ? "Do not trust this store" : "Store not checked";
    this.#show(null, "bad", verdict, "Signing in is off, so no password is sent.");
    tell(byId("identity-problem"), error.message);
  }

  #accept(client, report, basis, isKnown) {
    byId("fingerprint").textContent = report.fingerprint.match(/.{8}/g).join(" ");
    byId("measurement").textContent = report.measurement.match(/.{8}/g).join(" ");
    byId("charter").textContent =
      `${counted(report.instances, "instance")}, ${report.hasTimeServer ? "a" : "no"} time server`;
    tell(byId("identity-problem"), "");
    this.#show(client, isKnown ? "good" : "new", "Quote verified", basis);
  }

  #show(client, state, verdict, basis) {
    this.client = client;
    byId("identity").dataset.state = state;
    byId("verdict").textContent = verdict;
    byId("basis").textContent = basis;
    byId("facts").hidden = !client;
    byId("check-again").hidden = Boolean(client);
    this.#changed();
  }

  #recall() {
    try {
      return localStorage.getItem(this.#slot);
    } catch {
      return null;
    }
  }

  #remember(fingerprint) {
    try {
      localStorage.setItem(this.#slot, fingerprint);
      return true;
    } catch {
      return false;
    }
  }
}
