// Asking for the second factor (section 8.3).
"use strict";

function askCode(problem) {
  const dialog = byId("code-dialog");
  return new Promise((resolve, reject) => {
    let code = null;
    onSubmit(dialog.querySelector("form"), () => {
      code = canonicalCode(byId("code").value);
      dialog.close();
    });
    dialog.onclose = () => (code ? resolve(code) : reject(cancelled()));
    openDialog(dialog, problem);
  });
}
