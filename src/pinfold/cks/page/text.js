// One spelling for each name and password: the twin of `common/text.py` and `common/pins.py`.
"use strict";

const MAX_NAME = 200;
const MAX_PASSWORD = 1024;
const INVISIBLE = /[\ufeff\u061c\u200b\u200e\u200f\u2060\u202a-\u202e\u2066-\u2069]/g;
const BLANK_ENDS = /^[\p{White_Space}\x1c-\x1f]+|[\p{White_Space}\x1c-\x1f]+$/gu; // unlike trim()
const CONTROL = /[\p{Cc}\p{Cs}]/u;

function checkedText(text, what, most) {
  if (!text) throw badInput(`the ${what} is empty`);
  if ([...text].length > most) {
    throw badInput(`the ${what} is over the limit of ${most} characters`);
  }
  if (CONTROL.test(text)) throw badInput(`the ${what} holds a control character`);
  return text;
}

function canonicalName(typed) {
  return checkedText(typed.normalize("NFC").replace(BLANK_ENDS, ""), "name", MAX_NAME);
}

function canonicalPassword(typed, what = "password") {
  const text = typed.replace(INVISIBLE, "").normalize("NFKC").replace(BLANK_ENDS, "");
  return checkedText(text, what, MAX_PASSWORD).replace(/\p{Nd}/gu, digitValue);
}

/** Unicode keeps each script's digits in a row, from 0 to 9. Some rows adjoin. */
function digitValue(digit) {
  let first = digit.codePointAt(0);
  while (/\p{Nd}/u.test(String.fromCodePoint(first - 1))) first--;
  return (digit.codePointAt(0) - first) % 10;
}

function canonicalCode(typed) {
  const digits = canonicalPassword(typed, "one-time code").replaceAll(" ", "");
  if (!/^[0-9]{6}$/.test(digits)) throw badInput("a one-time code has six digits");
  return digits;
}

function canonicalFingerprint(typed) {
  const digits = typed.replace(/[\s:]/g, "").toLowerCase();
  if (!/^[0-9a-f]{64}$/.test(digits)) throw badInput("a fingerprint is 64 hexadecimal digits");
  return digits;
}
