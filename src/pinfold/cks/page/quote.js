// Checking an enclave's evidence (section 4.1).
"use strict";

const QUOTE_HEADER = "ff5443478018"; // TPM_GENERATED_VALUE and TPM_ST_ATTEST_QUOTE
const BOOT_REGISTERS = "00000001000b03ff0000"; // PCRs 0 to 7 of the SHA-256 bank
const DIGEST_SIZE = "0020";
const CLOCK_AND_VERSION = 25; // bytes

const importPoint = (point, name, uses) =>
  crypto.subtle.importKey("raw", point, { name, namedCurve: "P-256" }, false, uses);

/** The report of an enclave with one of the `measurements`. The caller checks its fingerprint. */
async function verifiedReport(encoded, measurements) {
  let report;
  try {
    report = await readReport(await verifiedEvidence(encoded));
  } catch (error) {
    throw error instanceof Failure ? error : badQuote("the quote does not parse");
  }
  if (!measurements.includes(report.measurement)) {
    throw badQuote(
      `the store runs an enclave that you do not trust: its measurement is ${report.measurement}`,
    );
  }
  return report;
}

async function verifiedEvidence(encoded) {
  const fields = fromJson(encoded);
  const [measurement, platform] = [sized(fields.measurement, 32), sized(fields.platform, 65)];
  const [data, statement] = [fromBase64(fields.data), fromBase64(fields.statement)];
  const key = await importPoint(platform, "ECDSA", ["verify"]);
  const scheme = { name: "ECDSA", hash: "SHA-256" };
  if (!(await crypto.subtle.verify(scheme, key, sized(fields.signature, 64), statement))) {
    throw badQuote("the quote is not signed by this attestation key");
  }
  checkStatement(statement, await sha256(joined(utf8("pinfold/enclave\0"), measurement, data)));
  return { measurement, platform, data };
}

/** A TPMS_ATTEST, whose signer's name is empty if the anchor is simulated. */
function checkStatement(statement, challenge) {
  const afterName = statement.subarray(8 + 256 * statement[6] + statement[7]);
  const registers = toHex(afterName.subarray(34 + CLOCK_AND_VERSION, -32));
  if (!toHex(statement).startsWith(QUOTE_HEADER) || registers !== BOOT_REGISTERS + DIGEST_SIZE) {
    throw badQuote("the signed statement is not a quote of the boot registers");
  }
  if (toHex(afterName.subarray(0, 34)) !== DIGEST_SIZE + toHex(challenge)) {
    throw badQuote("the quote answers another nonce");
  }
}

async function readReport({ measurement, platform, data }) {
  const said = fromJson(data);
  if (said.is !== "report") throw badQuote("the quote is of something else");
  const { size, instances, time_key: timeKey } = said.charter;
  const pairs = instances.map((each) => joined(sized(each.platform, 65), sized(each.key, 65)));
  if (!pairs.map(toHex).includes(toHex(joined(platform, sized(said.key, 65))))) {
    throw badQuote("the quote is from a platform that is not one of the store's");
  }
  if (pairs.length !== size) throw badQuote("the quote is from before the store met its peers");
  const timeServer = timeKey === null ? [] : sized(timeKey, 65);
  const charter = joined(utf8("pinfold/cks/charter\0"), [size], ...pairs, timeServer);
  return {
    fingerprint: toHex(await sha256(charter)),
    measurement: toHex(measurement),
    instances: size,
    hasTimeServer: timeKey !== null,
    context: await sha256(data),
    channelKey: await importPoint(sized(said.channel_key, 65), "ECDH", []),
  };
}

function sized(base64, size) {
  const data = fromBase64(base64);
  if (data.length !== size) throw new RangeError();
  return data;
}
