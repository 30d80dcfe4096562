// Signing in and out, and moving between the two views.
"use strict";

class Page {
  #settings = JSON.parse(byId("settings").textContent);
  #identity = new Identity(this.#settings, () => this.#identityChanged());
  #audit = new AuditView();
  #keys = new KeysView((key) => {
    this.#audit.narrowTo(key);
    this.#open("audit");
  });
  #account = null;
  #countdown = 0;

  start() {
    onSubmit(byId("sign-in"), () => this.#signIn());
    byId("sign-out").onclick = () => this.#signOut();
    byId("show-keys").onclick = () => this.#open("keys");
    byId("show-audit").onclick = () => this.#open("audit");
    byId("refresh").onclick = () => this.#refresh();
    addEventListener("pagehide", () => this.#signOut());
    this.#identity.check();
  }

  #identityChanged() {
    byId("credentials").disabled = !this.#identity.client;
    if (!this.#identity.client) this.#signOut();
    else if (document.activeElement === document.body) byId("user").focus();
  }

  async #signIn() {
    const [client, typed] = [this.#identity.client, byId("password").value];
    byId("password").value = "";
    this.#countDown(0);
    const user = canonicalName(byId("user").value);
    const stretched = await stretch(user, canonicalPassword(typed), this.#settings.rounds);
    if (client !== this.#identity.client) throw cancelled();
    const hooks = { askCode, lost: (error) => this.#lost(error) };
    this.#account = new Account(client, user, stretched, hooks);
    try {
      await this.#describe();
    } catch (error) {
      this.#signOut();
      byId("password").focus();
      if (error.kind === "BadQuote") return;
      if (!error.seconds) throw error;
      this.#countDown(error.seconds);
      throw new Failure(error.kind, error.message.split(";")[0]);
    }
    byId("me").replaceChildren(named(user));
    this.#setSignedIn(true);
    this.#setView("keys");
  }

  /** Every further request with a password that has gone would lengthen the back-off. */
  #lost(error) {
    if (error.kind === "BadQuote") return this.#identity.refuse(error);
    if (byId("inside").hidden) return;
    this.#signOut();
    tell(byId("sign-in-problem"), "your password no longer works; sign in again");
  }

  #signOut() {
    this.#account?.close();
    this.#account = null;
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    for (const form of document.querySelectorAll("dialog form")) form.reset();
    for (const id of ["me", "news"]) byId(id).replaceChildren();
    byId("password").value = "";
    this.#keys.clear();
    this.#audit.clear();
    this.#setSignedIn(false);
    byId("user").focus();
  }

  #setSignedIn(isSignedIn) {
    byId("outside").hidden = isSignedIn;
    byId("inside").hidden = byId("session").hidden = !isSignedIn;
    tell(byId("inside-problem"), "");
  }

  #countDown(seconds) {
    const end = Date.now() + 1000 * seconds;
    const tick = () => {
      const left = Math.ceil((end - Date.now()) / 1000);
      byId("wait").textContent = left > 0 ? `The next try is in ${counted(left, "second")}.` : "";
      if (left > 0) this.#countdown = setTimeout(tick, 250);
    };
    clearTimeout(this.#countdown);
    tick();
  }

  async #describe() {
    const overview = await this.#account.ask({ op: "describe" });
    this.#keys.use(this.#account, overview);
    this.#audit.use(this.#account, overview);
  }

  #setView(view) {
    for (const name of ["keys", "audit"]) {
      byId(name).hidden = name !== view;
      byId(`show-${name}`).setAttribute("aria-current", name === view);
    }
    byId(`show-${view}`).focus();
  }

  #open(view) {
    this.#setView(view);
    this.#refresh();
  }

  #refresh() {
    byId("news").textContent = "";
    attempt(byId("inside"), () => this.#describe());
    if (!byId("audit").hidden) this.#audit.reload();
  }
}

new Page().start();
