// The Review view: groups of like frames, each confirmed, relabelled or discarded in one tap.

import { complain, oneAtATime } from "./acts.js";
import { address, download, get, post } from "./board.js";
import { $, clamp, dated, icon, make, plural, say, showEach } from "./dom.js";
import { enlarge } from "./gallery.js";
import { askClass, likelyClasses } from "./held.js";
import { now, on } from "./store.js";

// With so few other classes, each gets a button.
const MOST_DIRECT = 2;
// The others follow as these are done.
const MOST_GROUPS = 24;
const REASONS = { unknown: "The model did not know it", uncertain: "The model was unsure", new: "It is unlike the others" };

// The groups as they were dealt. They keep their places, so that new frames move nothing under a finger,
// and Undo puts a group back where it was.
let dealt = [];
let review = { groups: [], labels: [] };
let waiting = new Set();
// Frames that the user has unticked, and frames whose answer is on its way.
const leftOut = new Set();
const sent = new Set();
let asked = 0;
let sending = Promise.resolve();

const framesOf = (group) => group.frames.filter(({ id }) => waiting.has(id) && !sent.has(id));
const ticked = (group) => framesOf(group).map(({ id }) => id).filter((id) => !leftOut.has(id));

async function refresh(deal) {
  const number = ++asked;
  const answer = await get("review");
  if (deal) dealt = [];
  if (number !== asked) return;
  review = answer;
  waiting = new Set(review.groups.flatMap(({ frames }) => frames.map(({ id }) => id)));
  if (!dealt.some((group) => framesOf(group).length) && review.groups.length) dealt = review.groups;
  show();
}

async function decide(group, action, label) {
  const frames = ticked(group);
  const cards = [...$("groups").children];
  const place = cards.findIndex((card) => card.contains(document.activeElement));
  for (const id of frames) sent.add(id);
  // Those that were left out are the group now.
  for (const { id } of group.frames) leftOut.delete(id);
  show();
  if (place >= 0) ($("groups").children[place] ?? $("groups").lastChild)?.querySelector("button").focus({ preventScroll: true });
  try {
    // In turn, so that Undo takes them back in the order of the taps.
    const send = () => post(`review/${action}`, { frames, label });
    await (sending = sending.then(send, send));
    for (const id of frames) waiting.delete(id);
  } finally {
    for (const id of frames) sent.delete(id);
    show();
    if (!sent.size) await refresh();
  }
}

function createFrame(group, frame) {
  const open = () => {
    const photos = framesOf(group).map(({ id, time, region, reason, said }) => ({
      key: id,
      title: [region, said].filter(Boolean).join(": "),
      note: `${REASONS[reason]} · ${dated(time)}`,
      large: address("review/picture", { id, full: 1 }),
    }));
    enlarge(photos, photos.find(({ key }) => key === frame.id));
  };
  const onchange = ({ target }) => {
    leftOut[target.checked ? "delete" : "add"](frame.id);
    show();
  };
  const name = `frame ${group.frames.indexOf(frame) + 1}${frame.region ? `, of ${frame.region}` : ""}`;
  const picture = make("img", { loading: "lazy", alt: "", src: address("review/picture", { id: frame.id }) });
  const tick = make("label", {}, make("input", { type: "checkbox", "aria-label": `Include ${name}`, onchange }));
  return make("li", {}, make("button", { "aria-label": `Enlarge ${name}`, onclick: open }, picture), tick);
}

function createGroup(group) {
  const { suggested, title } = group;
  const button = (properties, ...children) => make("button", properties, ...children);
  const acting = (...how) => () => decide(group, ...how).catch(complain);
  const others = review.labels.filter((label) => label !== suggested);
  const direct = others.length <= MOST_DIRECT ? others : [];
  const relabel = () =>
    askClass({
      picture: address("review/picture", { id: ticked(group)[0], full: 1 }),
      text: `This labels ${plural(ticked(group).length, "frame")}.`,
      choices: review.new_labels ? likelyClasses([]) : review.labels,
      mayAdd: review.new_labels,
      send: (label) => decide(group, "confirm", label),
    });
  const words = (text) => make("span", {}, text);
  const actions = make(
    "div",
    { className: "row verdicts" },
    (suggested || !review.labels.length) && button({ className: "main", "aria-label": `Confirm ${title}`, onclick: acting("confirm") }, icon("check"), words(suggested ?? "Right")),
    ...direct.map((label) => button({ "aria-label": `Relabel as ${label}`, onclick: acting("confirm", label) }, words(label))),
    (direct.length < others.length || (review.new_labels && review.labels.length > 0)) && button({ className: "square", title: "Another class", "aria-label": "Another class", onclick: relabel }, icon("edit")),
    button({ className: "square danger", title: "Discard", "aria-label": "Discard", onclick: acting("discard") }, icon("delete")),
  );
  const [count, frames] = [make("small", {}), make("ul", { className: "frames" })];
  const [{ size: [width, height], region }] = group.frames;
  frames.classList.toggle(region ? "crops" : "wide", Boolean(region) || width > 1.25 * height);
  frames.style.setProperty("--shape", region ? 1.15 : clamp(width / height, 0.75, 2));
  const head = make("div", { className: "row" }, make("h3", { className: "grows" }, suggested ? `Looks like ${title}` : title), count);
  return Object.assign(make("article", { className: "card group" }, head, actions, frames), { parts: { count, actions, frames } });
}

function showGroup({ parts }, group) {
  const [frames, count] = [framesOf(group), ticked(group).length];
  say(parts.count, `${count < frames.length ? `${count} of ` : ""}${plural(frames.length, "frame")}`);
  for (const button of parts.actions.children) button.disabled = !count;
  showEach(parts.frames, frames, ({ id }) => id, (frame) => createFrame(group, frame), (item, { id }) => (item.querySelector("input").checked = !leftOut.has(id)));
}

function show() {
  const groups = dealt.filter((group) => framesOf(group).length);
  const count = groups.reduce((sum, group) => sum + framesOf(group).length, 0);
  const newer = [...waiting].filter((id) => !sent.has(id)).length - count;
  $("not-collecting").hidden = review.collecting !== false;
  $("reviewed").hidden = !review.collecting || count > 0 || newer > 0;
  $("reviewing").hidden = !count;
  say($("review-title"), `${plural(count, "frame")} to review`);
  say(Object.assign($("newer"), { hidden: newer <= 0 }), `${newer} new`);
  showEach($("groups"), groups.slice(0, MOST_GROUPS), (group) => group, createGroup, showGroup);
}

on("view", ({ view }) => view === "review" && refresh(true).catch(complain));
on("state", ({ state }) => {
  say($("to-review-count"), state.to_review ? String(state.to_review) : "");
  $("photos").hidden = !("to_review" in state || state.shots?.length || state.saved);
  if (now.view === "review" && !sent.size) refresh().catch(complain);
});
$("newer").onclick = oneAtATime(() => refresh(true));
$("download-all").onclick = oneAtATime(() => download("photos"));
