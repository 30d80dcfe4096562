// Bytes, and their spellings.
"use strict";

const utf8 = (text) => new TextEncoder().encode(text);
const random = (size) => crypto.getRandomValues(new Uint8Array(size));
const sha256 = async (data) => new Uint8Array(await crypto.subtle.digest("SHA-256", data));

const toHex = (data) => Array.from(data, (byte) => byte.toString(16).padStart(2, "0")).join("");
const toBase64 = (data) => btoa(String.fromCharCode(...data));
const fromBase64 = (text) => Uint8Array.from(atob(text), (char) => char.charCodeAt(0));
const fromJson = (data) => JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(data));

const joined = (...parts) => Uint8Array.from(parts.flatMap((part) => [...part]));
