// The Teach view: a card for each class with its shots, and advice on what to show next.

import { confirmed, oneAtATime, toast } from "./acts.js";
import { address, post } from "./board.js";
import { holdToTeach } from "./capture.js";
import { $, at, icon, make, percent, plural, say, showEach, showIfChanged } from "./dom.js";
import { showThumbnails } from "./gallery.js";
import { askClass, likelyClasses } from "./held.js";
import { meter } from "./readings.js";
import { namesObjects, now, on, predictions } from "./store.js";

// A model with more classes than this gets cards only for those that have shots.
const MOST_CARDS = 20;
const ROW = 5;
const EMPTY_SCENE = /empty|nothing|background|none|other|free/i;
// Cards keep their places, so that none moves from under a finger.
let order = [];

holdToTeach($("capture"), () => {
  const label = now.state.hold_label ?? $("name").value.trim();
  if (label) return label;
  setTimeout(() => $("name").focus());
  toast("Name the thing first. Then hold the button while you turn it about.");
});
$("switch-classes").onclick = oneAtATime(() => post("imagenet", { keep: !now.state.imagenet }));

const shotsOf = (label) => (now.state.shots ?? []).filter(([, its]) => its === label).map(([name]) => name).reverse();

const deleteAll = oneAtATime(async (label) => {
  const shots = shotsOf(label);
  if (now.state.faces) {
    const text = "Their photos, their embeddings, their pictures and clips, and their name in the history are deleted. This cannot be undone.";
    if (await confirmed(`Delete ${label}?`, text, "Delete")) await post("unenrol", { label });
  } else if (await confirmed(`Delete ${plural(shots.length, "shot")} of ${label}?`, "The model forgets them at once. Undo brings them back.", "Delete")) await post("delete", { shots });
});

// What can be done about a shot with a wrong label.
function actionsOf(name, label) {
  const shots = [name];
  const move = () =>
    askClass({
      picture: address("shot", { name, large: 1 }),
      text: `This shot is in ${label}.`,
      choices: likelyClasses([]).filter((other) => other !== label),
      send: async (other) => `Moved to ${(await post("move", { shots, label: other })).label}.`,
    });
  return [
    !now.state.hold_label && { title: "Move", icon: "edit", act: move },
    "to_review" in now.state && { title: "Back to Review", icon: "review", act: () => post("review/return", { shots }) },
    { title: "Delete", icon: "delete", danger: true, act: () => post("delete", { shots }) },
  ].filter(Boolean);
}

function createCard(label) {
  const parts = {
    count: make("small", {}),
    remove: make("button", { className: "quiet", "aria-label": `Delete ${now.state.faces ? "" : "all shots of "}${label}`, onclick: () => deleteAll(label) }, icon("delete")),
    add: holdToTeach(make("button", { className: "soft hold", "aria-label": `Hold to add to ${label}` }, "Hold to add"), () => label),
    score: meter(0),
    thumbs: make("div", { className: "thumbs" }),
    places: ROW,
  };
  const title = make("div", { className: "grows" }, make("h3", {}, label), parts.count);
  const card = make("div", { className: "card class" }, make("div", { className: "row" }, title, parts.remove, parts.add), parts.score, parts.thumbs);
  return Object.assign(card, { parts });
}

function showCard(card, label) {
  const { parts } = card;
  const shots = shotsOf(label);
  const photo = (name) => ({
    key: name,
    title: label,
    small: address("shot", { name }),
    large: address("shot", { name, large: 1 }),
    actions: actionsOf(name, label),
  });
  parts.said = shots.length ? plural(shots.length, "shot") : "no shots";
  parts.count.textContent = parts.said;
  parts.remove.hidden = !shots.length && !now.state.faces;
  parts.add.hidden = parts.score.hidden = Boolean(now.state.hold_label);
  showThumbnails(parts.thumbs, shots.map(photo), parts.places, () => {
    parts.places += 8 * ROW;
    showCard(card, label);
  });
}

// A title, and the steps under it.
function advice({ shots = [], hold_label, shots_needed, doubt, faces, classes }) {
  const taught = [...new Set(shots.map(([, label]) => label))];
  if (faces) return classes.length ? [] : ["How to enrol someone", "Ask them first, and type their name.", namesObjects() ? "Tap them in the picture." : "Let them face the camera alone.", "Hold the button while they turn their head a little."];
  if (namesObjects() && !shots.length) return ["How to teach", `Tap a ${now.setup.then.join(" or ")} in the picture.`, "Hold the button for a few seconds."];
  if (namesObjects() && !hold_label) return [];
  if (hold_label) {
    if (shots_needed) return [`It needs ${plural(shots_needed, "more shot")} to start`, "Put a good part in view, and hold the button.", "Show other good parts, in each way that they may lie.", "If the empty scene is no defect, show it that too."];
    return doubt ? ["Show it more good parts", doubt] : [];
  }
  if (!taught.length) return ["How to teach", "Type a name, and put the thing in view.", "Hold the button for a few seconds, while you turn it about.", "Take it away, and teach the empty scene as “empty”."];
  if (taught.length === 1 && !now.state.classes.slice(0, MOST_CARDS).some((label) => EMPTY_SCENE.test(label))) {
    return ["Now the empty scene", `Take the ${taught[0]} away, and teach what is left as “empty”. Otherwise the background alone may pass for it.`];
  }
  return [];
}

function showAdvice(state) {
  const [title, ...steps] = advice(state);
  $("advice").hidden = !title;
  const body = () => (steps.length > 1 ? make("ol", { className: "steps" }, ...steps.map((step) => make("li", {}, step))) : make("p", { className: "dim" }, steps[0]));
  showIfChanged($("advice"), [title, steps], () => [make("h2", {}, title), body()]);
}

on("state holding setup", ({ state, holding }) => {
  const { classes = [], shots = [], imagenet = null, hold_label } = state;
  const labels = new Set([...shots.map(([, label]) => label), ...(state.faces || (classes.length <= MOST_CARDS && !hold_label) ? classes : [])]);
  const added = [...labels].filter((label) => !order.includes(label));
  order = [...added, ...order.filter((label) => labels.has(label))];
  showEach($("taught"), order, (label) => label, createCard, showCard);
  if (holding) return;
  showAdvice(state);
  showIfChanged($("classes"), classes, () => classes.map((value) => make("option", { value })));
  $("name").hidden = Boolean(hold_label);
  $("capture").classList.toggle("wide", Boolean(hold_label));
  $("capture").textContent = hold_label ? "Hold to learn good parts" : state.faces ? "Hold to enrol" : "Hold to teach";
  $("teach-title").textContent = hold_label ? "Teach what is good" : state.faces ? "Enrol a person" : "Teach a class";
  $("imagenet").hidden = imagenet === null;
  $("which-classes").textContent = imagenet
    ? "It keeps ImageNet's 1,000 classes. Your shots answer only for pictures much like them."
    : "It knows only your classes, and says unknown for other things.";
  $("switch-classes").textContent = imagenet ? "Use only my classes" : "Bring back ImageNet's classes";
});

on("frame", ({ view }) => {
  if (view !== "teach") return;
  const [one, ...others] = predictions();
  const scores = new Map(others.length ? [] : one?.top);
  for (const { key, parts } of $("taught").children) {
    parts.score.firstChild.style.width = at(scores.get(key) ?? 0);
    say(parts.count, scores.has(key) ? `${parts.said} · ${percent(scores.get(key))}` : parts.said);
  }
});
