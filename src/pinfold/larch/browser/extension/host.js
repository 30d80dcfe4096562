// The connection to the native host, which answers in order. It stays open for a while after a
// request, because starting the host costs far more than a login does.

const NAME = "org.pinfold.larch";
const VERSION = 1;
const IDLE_MS = 15 * 60_000;

let port = null;
let idle = null;
const waiting = [];

function connect() {
  port = chrome.runtime.connectNative(NAME);
  port.onMessage.addListener((reply) => {
    waiting.shift()(reply);
    if (!waiting.length) idle = setTimeout(disconnect, IDLE_MS);
  });
  port.onDisconnect.addListener(() => {
    const reason = chrome.runtime.lastError?.message ?? "";
    const problem = `Pinfold does not answer. ${reason} To set it up: pinfold larch browser VAULT`;
    port = null;
    for (const resolve of waiting.splice(0)) resolve({ problem });
  });
}

function disconnect() {
  port?.disconnect();
  port = null;
}

// Resolves to the result, to {error} for the page, or to {problem} for the user's eyes only.
export function askHost(request) {
  clearTimeout(idle);
  if (!port) connect();
  return new Promise((resolve) => {
    port.postMessage({ version: VERSION, ...request });
    waiting.push(resolve);
  });
}
