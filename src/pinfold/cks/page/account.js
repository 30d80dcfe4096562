// A user who has signed in. The password is kept only stretched, and only in this object.
"use strict";

const PATIENCE = 5; // seconds of back-off that a request waits out

async function stretch(user, password, iterations) {
  const key = await crypto.subtle.importKey("raw", utf8(password), "PBKDF2", false, ["deriveBits"]);
  const salt = utf8(`pinfold/cks/password${user}`);
  const scheme = { name: "PBKDF2", hash: "SHA-256", salt, iterations };
  return new Uint8Array(await crypto.subtle.deriveBits(scheme, key, 256));
}

class Account {
  #client;
  #login;
  #hooks;
  #last = Promise.resolve();

  /**
   * `hooks.askCode(problem)` gets a one-time code from the user. `hooks.lost(failure)` is told
   * when the password or the store is no longer good.
   */
  constructor(client, user, stretched, hooks) {
    this.#client = client;
    this.#login = { user, password: toBase64(stretched), session: toBase64(random(16)) };
    this.#hooks = hooks;
  }

  /** Requests take turns, so that one code serves them all. */
  ask(request) {
    const reply = this.#last.then(() => this.#ask(request));
    this.#last = reply.catch((error) => {
      if (["WrongPassword", "BadQuote"].includes(error.kind)) this.#hooks.lost(error);
    });
    return reply;
  }

  /** Replies that are still on their way are dropped. */
  close() {
    this.#login = null;
  }

  async #ask(request) {
    const id = toBase64(random(4));
    let [code, patience] = ["", PATIENCE];
    while (this.#login) {
      const reply = await this.#client.exchange(id, { ...this.#login, code }, request);
      if (!this.#login) break;
      if (reply.is !== "refusal") return reply;
      const failure = new Failure(reply.error, reply.message, reply.seconds);
      if (failure.kind === "BackedOff" && failure.seconds <= patience) {
        patience -= Math.max(1, failure.seconds);
        await new Promise((resolve) => setTimeout(resolve, 1000 * failure.seconds));
      } else if (failure.kind === "CodeNeeded") {
        code = await this.#hooks.askCode("");
      } else if (failure.kind === "WrongPassword" && code) {
        code = await this.#hooks.askCode("that code is wrong, or has been used already");
        patience = PATIENCE;
      } else {
        throw failure;
      }
    }
    throw cancelled();
  }
}
