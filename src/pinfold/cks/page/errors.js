// What can go wrong.
"use strict";

/** `kind` is a name from the protocol, such as "BadQuote". `seconds` is how long to wait. */
class Failure extends Error {
  constructor(kind, message, seconds = 0) {
    super(message);
    this.kind = kind;
    this.seconds = seconds;
  }
}

const badInput = (message) => new Failure("InputError", message);
const badQuote = (message) => new Failure("BadQuote", message);

/** The user has called the request off, so there is nothing to tell them. */
const cancelled = () => new Failure("Cancelled", "");
