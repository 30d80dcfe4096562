// The keys that a user owns or shares in, each with its policy, lock and delegations.
"use strict";

const KEY_TYPES = { p256: "P-256", rsa3072: "RSA-3072" };

function policyBadges({ operations, expires, uses }) {
  const badge = (text, isBad) => element(isBad ? "span.badge.bad" : "span.badge", text);
  const allowed = operations ?? OPERATIONS;
  const expired = expires !== null && expires <= unixTime();
  const only = allowed.length === 1 ? " only" : "";
  return element(
    "span.badges",
    badge(allowed.length ? allowed.join(" and ") + only : "no operations", !allowed.length),
    uses !== null && badge(uses ? `${counted(uses, "use")} left` : "no uses left", !uses),
    expires !== null && badge(`${expired ? "expired" : "until"} ${moment(expires)}`, expired),
  );
}

class KeysView {
  #showLog;
  #account = null;
  #overview = null;

  constructor(showLog) {
    this.#showLog = showLog;
  }

  use(account, overview) {
    [this.#account, this.#overview] = [account, overview];
    const { user, keys, groups } = overview;
    const own = keys.filter((key) => key.owner === user);
    const lent = keys.filter((key) => key.owner !== user && !this.#groupOf(key));
    byId("keys").replaceChildren(
      this.#list(["Your keys"], own, "You have none yet. “pinfold cks gen-key” makes one."),
      ...groups.map((group) =>
        this.#list(
          [named(group.name), element("small", group.admins.includes(user) ? " admin" : " member")],
          keys.filter((key) => key.owner === group.name),
          "This group has no keys.",
        ),
      ),
      ...(lent.length ? [this.#list(["Delegated to you"], lent)] : []),
    );
  }

  clear() {
    this.#account = this.#overview = null;
    for (const id of ["keys", "delegation-title", "end-title"]) byId(id).replaceChildren();
  }

  #groupOf(key) {
    return this.#overview.groups.find((group) => group.name === key.owner);
  }

  #list(title, keys, ifEmpty) {
    const cards = keys.map((key) => this.#card(key));
    const body = cards.length ? element("div.cards", ...cards) : element("p.empty", ifEmpty);
    return element("section", element("h2", ...title), body);
  }

  #card(key) {
    const { user } = this.#overview;
    const [group, name] = [this.#groupOf(key), keyName(key)];
    const manages = key.owner === user || group?.admins.includes(user);
    const fact = (term, ...value) => [element("dt", term), element("dd", ...value)];
    const share = Object.hasOwn(key.delegates, user)
      ? fact("Your use", policyBadges(key.delegates[user]))
      : group ? fact("Your use", policyBadges(group.members[user])) : [];
    const lock = key.locked_until !== null && `Locked until ${moment(key.locked_until)}`;
    const card = element(
      "article.card",
      element("header", element("h3", named(name)), lock && element("span.badge.warn", lock)),
      element("p.quiet", `${KEY_TYPES[key.type]}, ${key.origin} ${moment(key.created)}`),
      element(
        "dl",
        ...fact("Id", element("code", key.key_id)),
        ...(key.owner === user || group ? [] : fact("Owner", named(key.owner))),
        ...(key.note ? fact("Note", named(key.note)) : []),
        ...fact("Policy", policyBadges(key.policy)),
        ...share,
      ),
      manages && this.#delegations(key),
      element(
        "footer",
        manages && button("button.add", "Delegate", name, () => this.#edit(key, null)),
        button("button", "Log", `of ${name}`, () => this.#showLog(key)),
      ),
    );
    card.id = `key-${key.key_id}`;
    return card;
  }

  #delegations(key) {
    const rows = Object.entries(key.delegates).map(([user, policy]) => {
      const about = `the delegation of ${keyName(key)} to ${user}`;
      return element(
        "li",
        element("strong", named(user)),
        button("button.slim", "Change", about, () => this.#change(key, user)),
        button("button.slim.danger", "End", about, () => this.#end(key, user)),
        policyBadges(policy),
      );
    });
    return rows.length > 0 && element("div", element("h4", "Delegates"), element("ul", ...rows));
  }

  /** Saving sets the uses afresh, so it must not give back any that were spent meanwhile. */
  #change(key, user) {
    attempt(byId("inside"), async () => {
      const overview = await this.#account.ask({ op: "describe" });
      const now = overview.keys.find((each) => each.key_id === key.key_id);
      if (now && Object.hasOwn(now.delegates, user)) return this.#edit(now, user);
      this.use(this.#account, overview);
      throw badInput("that delegation has already ended");
    });
  }

  #edit(key, user) {
    editDelegation(this.#account, key, user, (after, name) =>
      this.#replace(after, `Saved the delegation to ${isolated(name)}.`),
    );
  }

  #end(key, user) {
    endDelegation(this.#account, key, user, (after) =>
      this.#replace(after, `Ended the delegation to ${isolated(user)}.`),
    );
  }

  #replace(key, news) {
    const card = this.#card(key);
    byId(card.id).replaceWith(card);
    card.querySelector(".add").focus();
    byId("news").textContent = news;
  }
}
