// The dialogs that add, change and end a delegation (section 4.5).
"use strict";

const OPERATIONS = ["sign", "decrypt"];

/** With a `user`, it changes their delegation. `done` gets the key as it then is, and the name. */
function editDelegation(account, key, user, done) {
  const dialog = byId("delegation-dialog");
  const [who, expires, uses] = ["delegate", "expires", "uses"].map(byId);
  const before = user ? key.delegates[user] : { operations: null, expires: null, uses: null };
  const shownExpiry = before.expires === null ? "" : toMinute(before.expires);
  const allows = (policy, operation) => (policy.operations ?? OPERATIONS).includes(operation);

  openDialog(dialog);
  byId("delegation-title").replaceChildren(
    ...(user ? ["Change ", named(user), "’s use of "] : ["Delegate "]),
    named(keyName(key)),
  );
  byId("delegate-field").hidden = who.disabled = Boolean(user);
  for (const operation of OPERATIONS) {
    const box = byId(`may-${operation}`);
    box.disabled = !allows(key.policy, operation);
    box.checked = !box.disabled && allows(before, operation);
  }
  expires.value = shownExpiry;
  uses.value = before.uses ?? "";
  for (const preset of dialog.querySelectorAll("[data-seconds]")) {
    const seconds = Number(preset.dataset.seconds);
    preset.onclick = () => (expires.value = seconds ? toMinute(unixTime() + seconds) : "");
  }
  (user ? uses : who).focus();

  onSubmit(dialog.querySelector("form"), async () => {
    const name = user ?? canonicalName(who.value);
    const operations = OPERATIONS.filter((operation) => byId(`may-${operation}`).checked);
    const policy = {
      operations: operations.length === OPERATIONS.length ? null : operations,
      expires: expires.value === shownExpiry ? before.expires : secondsIn(expires),
      uses: uses.value ? uses.valueAsNumber : null,
    };
    if (!operations.length) throw badInput("choose at least one operation");
    if (policy.expires !== null && policy.expires <= unixTime()) {
      throw badInput("that expiry has passed");
    }
    const after = await account.ask({ op: "delegate", key: key.key_id, users: [name], policy });
    dialog.close();
    done(after, name);
  });
}

function endDelegation(account, key, user, done) {
  const dialog = byId("end-dialog");
  byId("end-title").replaceChildren("End ", named(user), "’s use of ", named(keyName(key)), "?");
  onSubmit(dialog.querySelector("form"), async () => {
    const after = await account.ask({ op: "undelegate", key: key.key_id, users: [user] });
    dialog.close();
    done(after);
  });
  openDialog(dialog);
}
