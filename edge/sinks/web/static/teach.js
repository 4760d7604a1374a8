// Holding the button to take shots, and looking them over.

import { $, address, complain, make, oneAtATime, pause, post, toast } from "./board.js";
import { chosen } from "./regions.js";

const SHOT_EVERY_MS = 200;
let holding = false;
let capturing = false;

// An anomaly model learns only one thing, so the user names nothing.
let holdLabel;

async function capture() {
  holding = true;
  if (capturing) return;
  if (!holdLabel && !$("name").value.trim()) {
    $("name").focus();
    return toast("Name the thing first. Then hold the button while you turn it about.");
  }
  capturing = true;
  $("capture").classList.add("on");
  const step = String(Math.random());
  try {
    while (holding) await Promise.all([post("teach", { label: holdLabel ?? $("name").value, step, region: chosen() }), pause(SHOT_EVERY_MS)]);
  } catch (error) {
    complain(error);
  }
  capturing = false;
  $("capture").classList.remove("on");
}

$("capture").onpointerdown = ({ button }) => button === 0 && capture();
$("capture").onkeydown = ({ key, repeat }) => [" ", "Enter"].includes(key) && !repeat && capture();
$("capture").oncontextmenu = (event) => event.preventDefault();
for (const name of ["pointerup", "pointercancel", "keyup", "blur"]) addEventListener(name, () => (holding = false));
$("undo").onclick = oneAtATime(() => post("undo"));

let keepsImagenet;
$("switch-classes").onclick = oneAtATime(() => post("imagenet", { keep: !keepsImagenet }));

const remove = (shots) => post("delete", { shots }).catch(complain);
// By class. They are kept between updates, so that an open list stays open and its pictures load once.
const lists = new Map();

function showClass(label, shots) {
  if (!lists.has(label)) {
    const parts = { title: make("summary", {}), grid: make("div", { className: "shots" }), all: make("button", {}, "Delete all") };
    lists.set(label, { ...parts, details: make("details", {}, parts.title, parts.grid, parts.all), buttons: new Map() });
    $("taught").append(lists.get(label).details);
  }
  const list = lists.get(label);
  list.title.textContent = `${label}: ${shots.length} ${shots.length === 1 ? "shot" : "shots"}`;
  list.all.onclick = () => remove(shots);
  list.buttons = new Map(shots.map((name) => [name, list.buttons.get(name) ?? shotButton(name)]));
  list.grid.replaceChildren(...list.buttons.values());
}

function shotButton(name) {
  const picture = make("img", { loading: "lazy", alt: "Delete this shot", src: address("shot", { name }) });
  return make("button", { onclick: () => remove([name]) }, picture);
}

export function showShots({ classes = [], shots = [], can_undo, imagenet = null, teachable = false, hold_label, shots_needed, doubt }) {
  holdLabel = hold_label;
  $("name").hidden = Boolean(holdLabel);
  $("capture").textContent = holdLabel ? "Hold to teach good parts" : "Hold to teach";
  $("advice").textContent = shots_needed ? `It needs ${shots_needed} more shots. Show it only good parts, as they will come.` : (doubt ?? "");
  $("advice").hidden = !$("advice").textContent;
  $("lesson").hidden = $("wrong").hidden = !teachable;
  const byClass = new Map(shots.map(([, label]) => [label, []]));
  for (const [name, label] of shots) byClass.get(label).push(name);
  for (const [label, list] of lists) {
    if (!byClass.has(label) && lists.delete(label)) list.details.remove();
  }
  byClass.forEach((names, label) => showClass(label, names));
  $("classes").replaceChildren(...classes.map((value) => make("option", { value })));
  $("undo").hidden = !can_undo;
  keepsImagenet = imagenet;
  $("imagenet").hidden = imagenet === null;
  $("which-classes").textContent = imagenet
    ? "It keeps ImageNet's 1,000 classes. Your shots answer only for pictures much like them."
    : "It knows only your classes, and says unknown for other things.";
  $("switch-classes").textContent = imagenet ? "Use only my classes" : "Bring back ImageNet's classes";
}
