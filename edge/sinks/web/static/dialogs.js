// Back closes a dialog, and stays in the view.

const opened = () => [...document.querySelectorAll("dialog[open]")];
// A dialog adds a step to the browser's history. This is the page's address, while it is on such a step.
const stepAddress = () => history.state?.dialog && location.href;
let step = stepAddress();

function addStep() {
  if (!opened().length || step) return;
  history.pushState({ dialog: true }, "");
  step = stepAddress();
}

for (const dialog of document.querySelectorAll("dialog")) new MutationObserver(addStep).observe(dialog, { attributeFilter: ["open"] });

addEventListener("popstate", () => {
  // Its dialog was closed in another way, and the user means the view before.
  if (step === location.href && !opened().length) history.back();
  step = stepAddress();
  for (const dialog of opened()) dialog.close();
});
