// The audit log (section 4.6), newest first.
"use strict";

const PAGE_SIZE = 25;
const MAX_TIME = 2 ** 35;
const ACTIONS = new Map(
  Object.entries({
    create_user: "Create account",
    login: "Sign in",
    pswd_reset: "Reset password",
    gen_key: "Generate key",
    pksign: "Sign",
    pkdecrypt: "Decrypt",
    undelegate: "End delegation",
    annotate: "Label key",
    set_factor: "Set second factor",
    leave: "Migrate out",
    arrive: "Migrate in",
  }),
);

/** The entries that match a request, fetched only as far as they are read. */
class Search {
  #account;
  #request;
  #wanted;
  #entries = [];
  #cursor = null; // empty at the end

  constructor(account, request, wanted) {
    this.#account = account;
    this.#request = request;
    this.#wanted = wanted;
  }

  /** A reply may have no entries and still have a cursor. */
  async page(start, isDropped) {
    const end = start + PAGE_SIZE;
    while (this.#entries.length <= end && this.#cursor !== "" && !isDropped()) {
      const reply = await this.#account.ask({ ...this.#request, cursor: this.#cursor ?? "" });
      this.#entries.push(...reply.entries.filter(this.#wanted));
      this.#cursor = reply.cursor;
    }
    return { entries: this.#entries.slice(start, end), hasOlder: this.#entries.length > end };
  }
}

class AuditView {
  #account = null;
  #overview = null;
  #search = null;
  #start = 0;
  #turn = 0; // only the latest page that was asked for is shown

  constructor() {
    byId("filters").onsubmit = (event) => event.preventDefault();
    byId("filters").onchange = ({ target }) => {
      if (target === byId("log")) this.#offerKeys("");
      this.reload();
    };
    byId("newer").onclick = () => this.#show(this.#start - PAGE_SIZE, byId("older"));
    byId("older").onclick = () => this.#show(this.#start + PAGE_SIZE, byId("newer"));
  }

  /** The filters stay as they are, where they still can. */
  use(account, overview) {
    [this.#account, this.#overview] = [account, overview];
    const groups = overview.groups.filter((group) => group.admins.includes(overview.user));
    const options = groups.map((group) => new Option(isolated(group.name), group.name));
    const log = byId("log").value;
    byId("log").replaceChildren(new Option("My account", ""), ...options);
    byId("log").value = groups.some((group) => group.name === log) ? log : "";
    byId("log-field").hidden = !groups.length;
    this.#offerKeys(byId("key").value);
  }

  clear() {
    this.#turn++;
    this.#account = this.#overview = this.#search = null;
    byId("filters").reset();
    for (const id of ["log", "key", "entries", "range"]) byId(id).replaceChildren();
  }

  narrowTo(key) {
    byId("filters").reset();
    byId("log").value = this.#logOf(key);
    this.#offerKeys(key.key_id);
  }

  reload() {
    const [since, until] = [secondsIn(byId("since")), secondsIn(byId("until"))];
    const bounded = (seconds) => Math.min(Math.max(seconds, 0), MAX_TIME);
    const request = {
      op: "audit",
      group: byId("log").value,
      key: byId("key").value,
      since: bounded(since ?? 0),
      until: bounded(until === null ? MAX_TIME : until + 59), // to the end of that minute
    };
    const onlyRefusals = byId("only-refusals").checked;
    this.#search = new Search(this.#account, request, (entry) => entry.refused || !onlyRefusals);
    return this.#show(0);
  }

  /** A group's key is in the group's log for its admins, and in their own for the rest. */
  #logOf(key) {
    return [...byId("log").options].some((each) => each.value === key.owner) ? key.owner : "";
  }

  #offerKeys(chosen) {
    const keys = this.#overview.keys.filter((key) => this.#logOf(key) === byId("log").value);
    byId("key").replaceChildren(new Option("All keys", ""));
    for (const id of [...keys.map((key) => key.key_id), chosen]) this.#offerKey(id);
    byId("key").value = chosen;
  }

  #offerKey(id) {
    if (![...byId("key").options].some((option) => option.value === id)) {
      byId("key").append(new Option(this.#keyText(id), id));
    }
  }

  /** A key that is deleted, or no longer shared, has only its id. */
  #keyText(id) {
    const key = this.#overview.keys.find((each) => each.key_id === id);
    if (!key?.label) return id;
    const isOwn = key.owner === this.#overview.user;
    return isolated(key.label) + (isOwn ? "" : ` (${isolated(key.owner)})`);
  }

  /** `other` takes the focus if the button that was pressed is then turned off. */
  async #show(start, other) {
    const turn = ++this.#turn;
    const isDropped = () => turn !== this.#turn;
    const pressed = document.activeElement;
    let page = { entries: [], hasOlder: false };
    let problem = "";
    byId("entries").setAttribute("aria-busy", "true");
    try {
      page = await this.#search.page(start, isDropped);
    } catch (error) {
      problem = error.message || "the log needs a one-time code";
    }
    if (isDropped()) return;
    const { entries, hasOlder } = page;
    this.#start = start;
    tell(byId("audit-problem"), problem);
    byId("entries").removeAttribute("aria-busy");
    byId("entries").replaceChildren(...entries.map((entry) => this.#row(entry)));
    byId("entries").closest("table").hidden = !entries.length;
    byId("range").textContent = entries.length
      ? `Entries ${start + 1} to ${start + entries.length}, newest first`
      : problem ? "" : "No entries match.";
    byId("newer").disabled = !start;
    byId("older").disabled = !hasOlder;
    if (pressed.disabled) other?.focus();
    for (const entry of entries) this.#offerKey(entry.key_id);
  }

  #row(entry) {
    const plain = entry.operation.replaceAll("_", " ").replace(/./, (char) => char.toUpperCase());
    const action = ACTIONS.get(entry.operation) ?? plain;
    return element(
      entry.refused ? "tr.refused" : "tr",
      element("td.when", localTime(entry.time).replace("T", " ")),
      element(
        "td.who",
        named(entry.user),
        entry.password && element("small", " via “", named(entry.password), "”"),
      ),
      element("td.action", action),
      element("td.which", this.#keyText(entry.key_id)),
      element("td.detail", ...detailOf(entry)),
    );
  }
}

function detailOf({ refused, detail, input, output }) {
  if (refused) return [element("span.badge.bad", "Refused"), " ", visible(refused)];
  if (!input) return [visible(detail)];
  const summary = element("summary", visible(detail), " ", element("code", input.slice(0, 16)));
  const line = (name, digest) => element("p", element("small", name), element("code", digest));
  return [element("details", summary, line("Input ", input), line("Output’s SHA-256 ", output))];
}
