// Saving a picture, and correcting its prediction. The picture is the one at the moment of the tap.

import { oneAtATime, toast } from "./acts.js";
import { post } from "./board.js";
import { $, make } from "./dom.js";
import { chosenRegion, namesObjects, now, on, predictions } from "./store.js";

const MOST_CHOICES = 12;
const MANY_CLASSES = 1000;
let answer;

// ImageNet's are too many to list, and are offered as one types.
export function likelyClasses(first) {
  const { classes = [], shots = [] } = now.state;
  return [...new Set([...first, ...(classes.length < MANY_CLASSES ? classes : shots.map(([, label]) => label))])].slice(0, MOST_CHOICES);
}

// `send` takes what the user has typed or chosen. If it fails, the dialog stays open with the reason.
// It may give a few words, which are shown once the dialog has closed.
function ask(form, { title, picture, text, send }) {
  answer = oneAtATime(async (given) => {
    try {
      const words = await send(given);
      $("held").close();
      if (words) toast(words);
    } catch (error) {
      $("held-error").textContent = error.message;
    }
  });
  $("held-picture").src = picture;
  $("held-title").textContent = title;
  $("held-answer").textContent = text;
  $("held-error").textContent = $("note").value = $("other").value = "";
  for (const name of ["saving", "correcting"]) $(name).hidden = name !== form;
  $("held").showModal();
}

export function askClass({ choices, mayAdd = true, ...question }) {
  $("viewer").close();
  $("choices").replaceChildren(...choices.map((label) => make("button", { type: "button", className: "soft", onclick: () => answer(label) }, label)));
  $("naming").hidden = !mayAdd;
  ask("correcting", { title: "What is it?", ...question });
}

// `path` is then asked to act on the picture that is held.
async function hold(path, field, done) {
  const region = predictions().length === 1 ? (chosenRegion() ?? now.frame.order?.[0]) : undefined;
  const { held, picture, caption, top = [] } = await post("hold", { region });
  const send = async (given) => done(await post(path, { held, [field]: given }));
  return { picture, text: `It says: ${caption}.`, send, choices: likelyClasses(top.map(([label]) => label)) };
}

function needsTap(verdict) {
  const needs = namesObjects() ? !chosenRegion() : predictions().length > 1;
  if (needs) toast(`Tap the ${namesObjects() ? "object" : "region"} that is ${verdict} first.`);
  return needs;
}

$("save").onclick = oneAtATime(async () => ask("saving", { title: "Save this photo", ...(await hold("save", "note", () => "Saved.")) }));
$("wrong").onclick = oneAtATime(async () => {
  if (needsTap("wrong")) return;
  askClass(await hold("teach", "label", ({ label }) => `Learned as ${label}.`));
});
$("fine").onclick = oneAtATime(async () => {
  if (needsTap("fine")) return;
  await post("teach", { label: now.state.tap_label, region: chosenRegion() });
  toast("Parts like this one now pass as good.");
});
$("held").addEventListener("submit", (event) => {
  if (event.target.method === "dialog") return;
  event.preventDefault();
  answer(event.target.querySelector("input").value);
});

on("state", ({ state }) => {
  $("wrong").hidden = !state.teachable || Boolean(state.tap_label);
  $("fine").hidden = !state.tap_label || state.shots_needed > 0;
});
