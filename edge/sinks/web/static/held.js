// Saving a picture, and correcting its prediction. The picture is the one at the moment of the tap.

import { $, address, get, make, oneAtATime, post, toast } from "./board.js";
import { chosen } from "./regions.js";

const MOST_CHOICES = 12;
const MANY_CLASSES = 1000;
let held;
let classes = [];
let taught = [];
let tapLabel;

const hold = oneAtATime(async (form) => {
  const frame = await post("hold", { region: chosen() });
  if (form === "correcting" && frame.order?.length > 1) return toast("Tap the region that is wrong first.");
  held = frame.held;
  $("held").querySelector("img").src = frame.picture;
  $("held-answer").textContent = `It says: ${frame.caption}.${form === "correcting" ? " What is it?" : ""}`;
  $("held-error").textContent = $("note").value = $("other").value = "";
  for (const name of ["saving", "correcting"]) $(name).hidden = name !== form;
  // ImageNet's are too many to list, and are offered as one types.
  const likeliest = new Set([...(frame.top ?? []).map(([label]) => label), ...(classes.length < MANY_CLASSES ? classes : taught)]);
  const choice = (label) => make("button", { type: "button", onclick: () => correct(label) }, label);
  $("choices").replaceChildren(...[...likeliest].slice(0, MOST_CHOICES).map(choice));
  $("held").showModal();
});

const finish = oneAtATime(async (path, body, done) => {
  try {
    const result = await post(path, { held, ...body });
    $("held").close();
    toast(done(result));
  } catch (error) {
    $("held-error").textContent = error.message;
  }
});

const correct = (label) => finish("teach", { label }, (result) => `Learned as ${result.label}.`);

$("save").onclick = () => hold("saving");
const accept = oneAtATime(async () => {
  await post("teach", { label: tapLabel, region: chosen() });
  toast("Learned as good. Undo takes it back.");
});
$("wrong").onclick = () => (tapLabel ? accept() : hold("correcting"));
$("held").addEventListener("submit", (event) => {
  if (event.target.method === "dialog") return;
  event.preventDefault();
  if (event.target.id === "saving") finish("save", { note: $("note").value }, () => "Saved.");
  else correct($("other").value);
});

// Not a link, which would leave the page for an error if the camera has stopped.
$("download").onclick = oneAtATime(async () => {
  await get("state");
  make("a", { href: address("download"), download: "" }).click();
});

export function showHeld(state) {
  classes = state.classes ?? [];
  tapLabel = state.tap_label;
  $("wrong").textContent = tapLabel ? "This one is fine" : "Wrong?";
  taught = (state.shots ?? []).map(([, label]) => label);
  Object.assign($("download"), { hidden: !state.saved, textContent: `Download ${state.saved}` });
}
