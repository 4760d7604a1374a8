// Saving a picture, and correcting its prediction. The picture is the one at the moment of the tap.

import { oneAtATime, toast } from "./acts.js";
import { post } from "./board.js";
import { $, make } from "./dom.js";
import { chosenRegion, now, on, predictions } from "./store.js";

const MOST_CHOICES = 12;
const MANY_CLASSES = 1000;
let held;

// ImageNet's are too many to list, and are offered as one types.
export function likelyClasses(first) {
  const { classes = [], shots = [] } = now.state;
  return [...new Set([...first, ...(classes.length < MANY_CLASSES ? classes : shots.map(([, label]) => label))])].slice(0, MOST_CHOICES);
}

const hold = oneAtATime(async (form) => {
  if (form === "correcting" && predictions().length > 1) return toast("Tap the region that is wrong first.");
  const frame = await post("hold", { region: chosenRegion() ?? (predictions().length === 1 ? now.frame.order?.[0] : undefined) });
  held = frame.held;
  $("held-picture").src = frame.picture;
  $("held-title").textContent = form === "correcting" ? "What is it?" : "Save this photo";
  $("held-answer").textContent = `It says: ${frame.caption}.`;
  $("held-error").textContent = $("note").value = $("other").value = "";
  for (const name of ["saving", "correcting"]) $(name).hidden = name !== form;
  const choice = (label) => make("button", { type: "button", className: "soft", onclick: () => correct(label) }, label);
  $("choices").replaceChildren(...likelyClasses((frame.top ?? []).map(([label]) => label)).map(choice));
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
$("wrong").onclick = () => hold("correcting");
$("fine").onclick = oneAtATime(async () => {
  if (predictions().length > 1) return toast("Tap the region that is fine first.");
  await post("teach", { label: now.state.tap_label, region: chosenRegion() });
  toast("Parts like this one now pass as good.");
});
$("held").addEventListener("submit", (event) => {
  if (event.target.method === "dialog") return;
  event.preventDefault();
  if (event.target.id === "saving") finish("save", { note: $("note").value }, () => "Saved.");
  else correct($("other").value);
});

on("state", ({ state }) => {
  $("wrong").hidden = !state.teachable || Boolean(state.tap_label);
  $("fine").hidden = !state.tap_label || state.shots_needed > 0;
});
