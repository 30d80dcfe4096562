// Carries a request from the page to the service worker, on a port of its own. Closing the port
// withdraws the request. This runs in an isolated world, whose objects the page cannot change.
"use strict";

const MAX_REQUEST_LENGTH = 2 ** 17;

function mayAsk(ceremony) {
  return (
    isSecureContext &&
    Array.from(location.ancestorOrigins).every((ancestor) => ancestor === origin) &&
    document.featurePolicy?.allowsFeature(`publickey-credentials-${ceremony}`) !== false
  );
}

addEventListener("pinfold-request", ({ detail }) => {
  const { id, ceremony, options } = JSON.parse(detail);
  const reply = (message) =>
    dispatchEvent(new CustomEvent(`pinfold-reply-${id}`, { detail: JSON.stringify(message) }));

  // The extension has been switched off since this page was loaded.
  if (!chrome.runtime?.id) return reply({ useBrowser: true });
  if (!mayAsk(ceremony)) return reply({ error: "NotAllowedError" });
  if (detail.length > MAX_REQUEST_LENGTH) return reply({ error: "TypeError" });

  const port = chrome.runtime.connect({ name: "page" });
  port.onMessage.addListener(reply);
  port.onDisconnect.addListener(() => reply({ error: "NotAllowedError" }));
  addEventListener(`pinfold-end-${id}`, () => port.disconnect(), { once: true });
  port.postMessage({ ceremony, options });
});
