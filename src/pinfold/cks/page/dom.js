// Putting things on the page. Whatever comes from a store is added as text, never as markup.
"use strict";

const UNSEEN = /[\p{Bidi_Control}\p{Cc}\u2028\u2029\u200b\u2060\ufeff]/gu;

const byId = (id) => document.getElementById(id);

/** `kind` is a tag and its classes, such as "span.badge.bad". Falsy children are left out. */
function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  if (classes.length) made.classList.add(...classes);
  made.append(...children.filter(Boolean));
  return made;
}

/** `about` tells a screen reader which of several such buttons this is. */
function button(kind, text, about, onclick) {
  const made = Object.assign(element(kind, text), { type: "button", onclick });
  made.setAttribute("aria-label", `${text} ${visible(about)}`);
  return made;
}

/** Spells out the characters that could reorder text, or make one name look like another. */
function visible(text) {
  const number = (char) => char.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return text.replace(UNSEEN, (char) => `[U+${number(char)}]`);
}

/** A name that a user chose. Its direction stays its own. */
const named = (text) => element("bdi", visible(text));

/** The same, where only plain text can go. */
const isolated = (text) => `\u2068${visible(text)}\u2069`;

const keyName = (key) => key.label || key.key_id;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** In the browser's time zone, as a datetime-local field spells it. */
function localTime(seconds) {
  const offset = 60 * new Date(1000 * seconds).getTimezoneOffset();
  return new Date(1000 * (seconds - offset)).toISOString().slice(0, 19);
}

const toMinute = (seconds) => localTime(seconds).slice(0, 16);
const moment = (seconds) => toMinute(seconds).replace("T", " ");

/** Of a datetime-local field; null if it is empty. */
const secondsIn = (field) => (field.value ? Math.floor(new Date(field.value) / 1000) : null);

/** An empty message clears the place. */
function tell(place, message) {
  const text = visible(message);
  place.textContent = text && `${text[0].toUpperCase()}${text.slice(1)}.`;
}

/** Runs one job at a time for each `region`, and tells of its failure in the region's alert. */
async function attempt(region, job) {
  if (region.hasAttribute("aria-busy")) return;
  const alert = region.querySelector("[role=alert]");
  region.setAttribute("aria-busy", "true");
  tell(alert, "");
  try {
    await job();
  } catch (error) {
    tell(alert, error.message);
    if (!(error instanceof Failure)) throw error;
  } finally {
    region.removeAttribute("aria-busy");
  }
}

function onSubmit(form, job) {
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(form, job);
  };
}

function openDialog(dialog, problem = "") {
  dialog.querySelector("form").reset();
  dialog.querySelector(".cancel").onclick = () => dialog.close();
  tell(dialog.querySelector("[role=alert]"), problem);
  dialog.showModal();
}
