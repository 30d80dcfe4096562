// Decides who is asking, and lets nothing from the vault reach a page without the user's approval.
// A page chooses the ceremony and its options. The origin is the browser's word, and the approval
// comes from a window of the extension's own.

import { askHost } from "./host.js";

const WINDOW = chrome.runtime.getURL("approve.html");

// The one answer to a refusal, a closed window, a missing account and a failed vault.
const NOT_ALLOWED = { error: "NotAllowedError" };

const pending = new Set();

class Request {
  id = crypto.randomUUID();
  tab;
  window;
  #page;
  #asked;
  #checked;
  #busy = false;

  constructor(page, { ceremony, options }) {
    this.tab = page.sender.tab.id;
    this.#page = page;
    this.#asked = { ceremony, options, origin: page.sender.origin };
    page.onDisconnect.addListener(() => this.#close());
    pending.add(this);
  }

  // The check does not open the vault, so a page learns nothing from whether the window appears.
  async begin() {
    this.#checked = await this.#askHost("check");
    if (this.#checked.error) return this.finish({ error: this.#checked.error });
    if (!pending.has(this)) return;
    const url = `${WINDOW}#${this.id}`;
    this.window = (await chrome.windows.create({ url, type: "popup", width: 460, height: 480 })).id;
    if (!pending.has(this)) this.#close();
  }

  async show(port) {
    let open = true;
    const tell = (message) => open && port.postMessage(message);
    port.onDisconnect.addListener(() => {
      open = false;
      this.finish(NOT_ALLOWED);
    });
    port.onMessage.addListener(({ choice, name }) => {
      if (choice === "approve") this.#approve(name, tell);
      if (choice === "browser") this.finish({ useBrowser: true });
      if (choice === "decline") this.finish(NOT_ALLOWED);
    });
    const { ceremony, origin } = this.#asked;
    const found = this.#checked.problem ? {} : await this.#askHost("accounts");
    tell({ request: { ceremony, origin, ...this.#checked, ...found } });
  }

  finish(reply) {
    if (pending.has(this)) this.#page.postMessage(reply);
    this.#close();
  }

  async #approve(name, tell) {
    if (this.#busy || !pending.has(this)) return;
    this.#busy = true;
    const { credential, error, problem } = await this.#askHost("approve", name);
    this.#busy = false;
    if (problem) tell({ problem });
    else this.finish(error ? { error } : { credential });
  }

  #askHost(step, name) {
    return askHost({ ...this.#asked, step, name });
  }

  #close() {
    pending.delete(this);
    // The user may have closed it already.
    if (this.window !== undefined) chrome.windows.remove(this.window).catch(() => {});
  }
}

// A visible document with an origin of its own, which is also that of the address bar.
function mayAsk({ origin, tab, frameId, documentLifecycle }) {
  if (!origin || origin === "null" || !tab?.active || documentLifecycle !== "active") return false;
  return frameId === 0 || (Boolean(tab.url) && new URL(tab.url).origin === origin);
}

function finishWhere(matches) {
  for (const request of pending) if (matches(request)) request.finish(NOT_ALLOWED);
}

function servePage(port) {
  port.onMessage.addListener((message) => {
    if (!mayAsk(port.sender) || !["create", "get"].includes(message.ceremony)) {
      return port.postMessage(NOT_ALLOWED);
    }
    finishWhere((request) => request.tab === port.sender.tab.id); // a tab gets one window
    const request = new Request(port, message);
    request.begin().catch(() => request.finish(NOT_ALLOWED));
  });
}

function serveWindow(port) {
  const request = [...pending].find(({ id }) => port.sender.url === `${WINDOW}#${id}`);
  if (request && port.sender.origin === location.origin) request.show(port);
  else port.disconnect();
}

chrome.runtime.onConnect.addListener((port) => {
  if (port.name === "page") servePage(port);
  else serveWindow(port);
});
chrome.windows.onRemoved.addListener((id) => finishWhere((request) => request.window === id));
