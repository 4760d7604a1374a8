// Saving a picture, and correcting its answer. The picture is the one at the moment of the tap.

import { $, address, complain, make, percent, post, toast } from "./board.js";

const MOST_CHOICES = 12;
let held;
let classes = [];

async function hold(form) {
  const frame = await post("hold");
  const [best, score] = frame.top[0];
  held = frame.held;
  $("held").querySelector("img").src = frame.picture;
  const said = frame.unknown ? `unknown (best guess: ${best}, ${percent(score)})` : `${best}, ${percent(score)}`;
  $("held-answer").textContent = `It says: ${said}.${form === "correcting" ? " What is it?" : ""}`;
  $("held-error").textContent = $("note").value = $("other").value = "";
  for (const name of ["saving", "correcting"]) $(name).hidden = name !== form;
  const likeliest = new Set([...frame.top.map(([label]) => label).filter((label) => classes.includes(label)), ...classes]);
  const choice = (label) => make("button", { type: "button", onclick: () => correct(label) }, label);
  $("choices").replaceChildren(...[...likeliest].slice(0, MOST_CHOICES).map(choice));
  $("held").showModal();
}

async function finish(path, body, done) {
  try {
    const result = await post(path, { held, ...body });
    $("held").close();
    toast(done(result));
  } catch (error) {
    $("held-error").textContent = error.message;
  }
}

const correct = (label) => finish("teach", { label }, (result) => `Learned as ${result.label}.`);

$("save").onclick = () => hold("saving").catch(complain);
$("wrong").onclick = () => hold("correcting").catch(complain);
$("held").addEventListener("submit", (event) => {
  if (event.target.method === "dialog") return;
  event.preventDefault();
  if (event.target.id === "saving") finish("save", { note: $("note").value }, () => "Saved.");
  else correct($("other").value);
});

export function showHeld(state) {
  classes = state.classes;
  Object.assign($("download"), { hidden: !state.saved, href: address("download"), textContent: `Download ${state.saved}` });
}
