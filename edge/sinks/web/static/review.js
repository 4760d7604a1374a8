// The Review view: groups of like frames, each confirmed, relabelled or discarded in one tap, and then dealt anew.

import { complain, oneAtATime, toast } from "./acts.js";
import { address, download, get, post } from "./board.js";
import { $, clamp, dated, icon, make, plural, say, showEach } from "./dom.js";
import { enlarge, showThumbnails } from "./gallery.js";
import { askClass, likelyClasses } from "./held.js";
import { now, on } from "./store.js";

// With so few other classes, each gets a button.
const MOST_DIRECT = 2;
// The others follow as these are done.
const MOST_GROUPS = 24;
const MORE_CONFIRMED = 40;
const RETRY_MS = 1000;
const REASONS = { unknown: "The model did not know it", uncertain: "The model was unsure", new: "It is unlike the others", returned: "It was put back" };

// The groups as they were dealt. Only this page's own taps deal again, so that nothing moves under a finger.
let dealt = [];
let review = { groups: [], labels: [] };
let waiting = new Set();
// What the user has ticked or unticked, by the group's title and the frame.
const ticks = new Map();
// Whether an answer is on its way, and whether the groups that follow from one are.
let sending = false;
let outdated = true;
let asked = 0;
let retry;
let confirmedPlaces = 10;

const stillWaiting = (frames) => frames.filter(({ id }) => waiting.has(id));
const tickOf = (group, frame) => `${group.title} ${frame.id}`;
const isTicked = (group, frame) => ticks.get(tickOf(group, frame)) ?? group.frames.includes(frame);
const shownIn = (group) => stillWaiting([...group.frames, ...group.maybe]);

function answerOf(group) {
  const ids = (frames, ticked) => frames.filter((frame) => isTicked(group, frame) === ticked).map(({ id }) => id);
  return { frames: ids(shownIn(group), true), unticked: ids(group.frames, false), passed_over: ids(group.maybe, false) };
}

// It asks until it gets an answer, for as long as the view is open.
async function refresh() {
  const number = ++asked;
  clearTimeout(retry);
  if (now.view !== "review") return;
  const answer = await get("review", { confirmed: confirmedPlaces }).catch((error) => error);
  if (number !== asked) return;
  say($("review-trouble"), answer instanceof Error ? `${answer.message} Trying again.` : "");
  if (answer instanceof Error) return (retry = setTimeout(refresh, RETRY_MS));
  review = answer;
  waiting = new Set(review.groups.flatMap(({ frames }) => frames.map(({ id }) => id)));
  const deals = outdated || !dealt.some(({ frames }) => stillWaiting(frames).length);
  const focused = $("groups").contains(document.activeElement);
  if (deals) [dealt, outdated] = [review.groups, false];
  show();
  if (deals && focused) $("groups").querySelector("button")?.focus({ preventScroll: true });
}

function deal() {
  outdated = true;
  show();
  refresh();
}

// Nothing changes here unless it succeeds, so a second try sends the same. Gives what the user must be told.
async function decide(group, answer, action, label) {
  if (sending) return "";
  sending = true;
  show();
  try {
    const { notice } = await post(`review/${action}`, { ...answer, label });
    for (const frame of [...group.frames, ...group.maybe]) ticks.delete(tickOf(group, frame));
    document.querySelector("main").scrollTop = 0;
    return notice;
  } finally {
    sending = false;
    show();
  }
}

function photoOf({ id, time, region, reason, said, label }) {
  return {
    key: id,
    title: [region, label ?? said].filter(Boolean).join(": "),
    note: `${REASONS[reason]} · ${dated(time)}`,
    small: address("review/picture", { id }),
    large: address("review/picture", { id, full: 1 }),
  };
}

function createFrame(group, frame) {
  const open = () => enlarge(shownIn(group).map(photoOf), frame.id);
  const onchange = ({ target }) => {
    ticks.set(tickOf(group, frame), target.checked);
    show();
  };
  const name = `frame ${[...group.frames, ...group.maybe].indexOf(frame) + 1}${frame.region ? `, of ${frame.region}` : ""}`;
  const picture = make("img", { loading: "lazy", alt: "", src: photoOf(frame).small });
  const tick = make("label", {}, make("input", { type: "checkbox", "aria-label": `Include ${name}`, onchange }));
  return make("li", {}, make("button", { "aria-label": `Enlarge ${name}`, onclick: open }, picture), tick);
}

function createGroup(group) {
  const { suggested, title, refused } = group;
  const button = (properties, ...children) => make("button", properties, ...children);
  const acting = (...how) => () => outdated || decide(group, answerOf(group), ...how).then((notice) => notice && toast(notice), complain);
  const others = review.labels.filter((label) => label !== suggested);
  const direct = others.length <= MOST_DIRECT ? others : [];
  const relabel = () => {
    if (outdated) return;
    const answer = answerOf(group);
    askClass({
      picture: address("review/picture", { id: answer.frames[0], full: 1 }),
      text: `This labels ${plural(answer.frames.length, "frame")}.`,
      choices: review.new_labels ? likelyClasses([]) : review.labels,
      mayAdd: review.new_labels,
      send: (label) => decide(group, answer, "confirm", label),
    });
  };
  const words = (text) => make("span", {}, text);
  const actions = make(
    "div",
    { className: "row verdicts" },
    (suggested || !review.labels.length) && button({ className: refused ? "" : "main", "aria-label": `Confirm ${title}`, onclick: acting("confirm", suggested ?? "") }, icon("check"), words(suggested ?? (refused ? "Right after all" : "Right"))),
    ...direct.map((label) => button({ "aria-label": `Relabel as ${label}`, onclick: acting("confirm", label) }, words(label))),
    (direct.length < others.length || (review.new_labels && review.labels.length > 0)) && button({ className: suggested || direct.length ? "square" : "", title: "Another class", "aria-label": "Another class", onclick: relabel }, icon("edit"), !suggested && !direct.length && "Name them"),
    button({ className: "square danger", title: "Discard", "aria-label": "Discard", onclick: acting("discard") }, icon("delete")),
  );
  const [{ size: [width, height], region }] = group.frames;
  const [frames, maybe] = ["frames", "frames maybe"].map((className) => make("ul", { className }));
  for (const list of [frames, maybe]) {
    list.classList.toggle(region ? "crops" : "wide", Boolean(region) || width > 1.5 * height);
    list.style.setProperty("--shape", region ? 1.15 : clamp(width / height, 0.75, 2));
  }
  const [count, offer] = [make("small", {}), make("p", { className: "dim" }, "Tick any of these that belongs too.")];
  const heading = suggested ? `Looks like ${title}` : review.labels.length ? "What are these?" : refused ? `Left out: ${title}` : title;
  const head = make("div", { className: "row" }, make("h3", { className: "grows" }, heading), count);
  return Object.assign(make("article", { className: "card group" }, head, actions, frames, offer, maybe), { parts: { count, actions, frames, offer, maybe } });
}

function showGroup({ parts }, group) {
  // It stays as it was answered, until the next groups come.
  if (outdated) return;
  const [shown, count] = [shownIn(group).length, answerOf(group).frames.length];
  say(parts.count, `${count < shown ? `${count} of ` : ""}${plural(shown, "frame")}`);
  for (const button of parts.actions.children) button.disabled = !count;
  parts.offer.hidden = parts.maybe.hidden = !stillWaiting(group.maybe).length;
  for (const list of ["frames", "maybe"]) {
    showEach(parts[list], stillWaiting(group[list]), ({ id }) => id, (frame) => createFrame(group, frame), (item, frame) => (item.querySelector("input").checked = isTicked(group, frame)));
  }
}

function showConfirmed() {
  const { confirmed = [], confirmed_count = 0 } = review;
  const photo = (frame) => ({ ...photoOf(frame), actions: [{ title: "Back to Review", icon: "review", act: () => post("review/return", { frames: [frame.id] }) }] });
  $("confirmed-frames").hidden = !confirmed_count;
  say($("confirmed-title"), plural(confirmed_count, "confirmed frame"));
  const more = () => {
    confirmedPlaces += MORE_CONFIRMED;
    refresh();
  };
  showThumbnails($("confirmed-photos"), confirmed.map(photo), confirmedPlaces, more, confirmed_count);
}

function show() {
  const groups = dealt.filter(({ frames }) => stillWaiting(frames).length);
  const frames = dealt.flatMap((group) => group.frames);
  const count = stillWaiting(frames).length;
  const newer = waiting.size - count;
  $("not-collecting").hidden = review.collecting !== false;
  $("reviewed").hidden = !review.collecting || outdated || waiting.size > 0;
  $("reviewing").hidden = !count;
  $("groups").setAttribute("aria-busy", sending || outdated);
  say($("review-title"), `${plural(count, "frame")} to review`);
  // Another phone has answered some.
  say(Object.assign($("newer"), { hidden: outdated || !(newer || count < frames.length) }), newer ? `${newer} new` : "Regroup");
  showEach($("groups"), groups.slice(0, MOST_GROUPS), (group) => group, createGroup, showGroup);
  showConfirmed();
}

on("view", deal);
addEventListener("posted", deal);
on("state", ({ state }) => {
  say($("to-review-count"), state.to_review ? String(state.to_review) : "");
  $("photos").hidden = !("to_review" in state || state.shots?.length || state.saved);
  if (!sending) refresh();
});
$("newer").onclick = deal;
$("download-all").onclick = oneAtATime(() => download("photos"));
