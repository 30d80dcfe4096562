// The window in which the user approves a request. What a site wrote is only ever shown as text.

// A page chooses when this window appears, so a click that was meant for the page must not count.
const SETTLE_MS = 500;
const HEARTBEAT_MS = 20_000; // a service worker that hears nothing for 30 s is stopped

const port = chrome.runtime.connect({ name: "window" });
const element = (id) => document.getElementById(id);

let ready = false;
let settling = null;

function setReady(value) {
  ready = value;
  element("approve").disabled = true;
  clearTimeout(settling);
  if (ready) settling = setTimeout(() => (element("approve").disabled = false), SETTLE_MS);
}

function show(id, text) {
  element(id).textContent = text ?? "";
  element(id).hidden = text === undefined;
}

function showRequest({ ceremony, origin, site, user, accounts = [], problem, warnings }) {
  const creating = ceremony === "create";
  const where = site ?? new URL(origin).hostname;
  show("heading", creating ? `Register with ${where}?` : `Sign in to ${where}?`);
  show("origin", `Asked by ${origin}`);
  show("warnings", warnings?.map((text) => `Warning: ${text}`).join("\n\n"));
  if (problem) return show("problem", problem);
  if (!creating && !accounts.length) {
    return show("problem", "The vault has no account that this site asks for.");
  }
  show("user", user);
  for (const account of accounts) {
    const row = element("account").content.cloneNode(true);
    row.querySelector("input").value = account.name;
    row.querySelector("input").checked = account === accounts[0];
    row.querySelector(".user").textContent = account.user;
    row.querySelector(".name").textContent = account.name;
    element("accounts").append(row);
  }
  show("note", creating ? "The new key goes in your vault." : "Your log will record this login.");
  setReady(true);
}

port.onMessage.addListener(({ request, problem }) => {
  if (request) return showRequest(request);
  show("problem", problem);
  show("note", "The site has not been told. Approve to try again.");
  setReady(true);
});
port.onDisconnect.addListener(() => close());

element("approve").addEventListener("click", () => {
  setReady(false);
  show("problem");
  show("note", "Working…");
  port.postMessage({ choice: "approve", name: document.querySelector(":checked")?.value });
});
for (const choice of ["browser", "decline"]) {
  element(choice).addEventListener("click", () => port.postMessage({ choice }));
}
addEventListener("keydown", ({ key }) => key === "Escape" && element("decline").click());
addEventListener("focus", () => setReady(ready));
setInterval(() => port.postMessage({}), HEARTBEAT_MS);
