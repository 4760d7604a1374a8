// The History view: the events of one day or of all, newest first.

import { confirmed, oneAtATime } from "./acts.js";
import { address, download, get, post } from "./board.js";
import { showDay } from "./day.js";
import { $, duration, icon, make, offer, plural, say, showEach, showIfChanged } from "./dom.js";
import { enlarge } from "./gallery.js";
import { askClass, likelyClasses } from "./held.js";
import { now, on } from "./store.js";

const PAGE = 48;
const REFRESH_MS = 4000;
const TOTALS_MS = 30000;
// Adding up many events costs the board the most, so it rests for this many times as long as that took.
const TOTALS_REST = 10;
const ALL_DAYS = "all";
let overview = {};
// What is shown, and the `filters` that it was asked for with. Its events and its totals come and go together.
let list = { events: [], count: PAGE };
// Undefined for today, so that it moves on at midnight.
let day;
let asked = 0;
let timer;

const filters = () => ({ day: day ?? overview.today, label: $("filter-label").value, region: $("filter-region").value });
const dayName = (each) => (each === overview.today ? "Today" : new Date(`${each}T12:00`).toLocaleDateString([], { dateStyle: "medium" }));
// By the board's clock, as the chart is.
const clock = (time) => time.slice(11, 19);
const dayAndClock = (time) => `${dayName(time.slice(0, 10))}, ${clock(time)}`;
const joined = (texts) => texts.filter(Boolean).join(" · ");
const called = ({ label, name }) => (name ? `${label}: ${name}` : label);
const titleOf = (event) => `${called(event)} ${where(event)}`.trim();
const pictureOf = (kind, { id, picture }) => address(`history/${kind}`, { id, v: picture });

function where({ kind, region, line, direction }) {
  if (kind === "crossing") return `at ${line}, ${direction}`;
  return region ? `in ${region}` : "";
}

function when({ time, seconds, ongoing, interrupted, position_s, file }) {
  const lasted = ongoing ? "still going" : seconds > 0 && `${interrupted ? "at least " : ""}${duration(seconds)}`;
  const place = file?.split(/[/\\]/).at(-1) ?? (position_s !== null && `at ${duration(position_s)} in the video`);
  return [(day === ALL_DAYS ? dayAndClock : clock)(time), lasted, place];
}

async function remove(event) {
  const { id, time, picture, clip } = event;
  const { others } = await get("history/sharing", { id });
  const files = [picture && "its picture", clip && !others && "its clip"].filter(Boolean).join(" and ");
  const kept = others ? ` Its clip stays for ${plural(others, "other event")}.` : "";
  const text = `${dayAndClock(time)}. The event is removed${files && `, with ${files}`}.${kept} This cannot be undone.`;
  if (!(await confirmed(`Delete ${titleOf(event)}?`, text, "Delete"))) return false;
  await post("history/delete", { id });
  Object.assign(list, { events: list.events.filter((each) => each.id !== id), totals: undefined });
  show();
  refresh();
  return true;
}

function enrol(event) {
  askClass({
    title: "Who is it?",
    picture: pictureOf("thumbnail", event),
    text: "Enrol only people who have agreed to it.",
    choices: likelyClasses([]),
    send: async (label) => `Enrolled as ${(await post("history/enrol", { id: event.id, label })).label}.`,
  });
}

// The viewer steps through the events' pictures, or through their clips if it is `playing`.
function open(id, playing) {
  const photos = list.events.filter(({ picture, clip }) => picture || clip).map((event) => ({
    key: event.id,
    title: titleOf(event),
    note: joined(when(event)),
    large: event.picture ? pictureOf("picture", event) : undefined,
    // It starts just before the event.
    video: event.clip && (playing || !event.picture) && `${address("history/clip", { id: event.id })}#t=${Math.max(0, event.clip_s - 2)}`,
    actions: [
      ...(event.picture && event.clip ? [{ title: playing ? "Picture" : "Clip", icon: playing ? "save" : "play", act: () => open(event.id, !playing) }] : []),
      ...(event.picture && now.state.faces && event.face ? [{ title: "Enrol", icon: "edit", act: () => enrol(event) }] : []),
      { title: "Delete", icon: "delete", danger: true, act: () => remove(event) },
    ],
  }));
  enlarge(photos, id);
}

function showEvent(item, event) {
  const { id, picture, clip } = event;
  const [name, times] = [`${titleOf(event)} at ${clock(event.time)}`, joined(when(event).slice(0, 2))];
  showIfChanged(item, [picture, clip, name], () => {
    const words = make("span", { className: "words" }, make("span", {}, make("b", {}, called(event)), ` ${where(event)}`), make("small", {}));
    if (!picture && !clip) return [words, make("button", { className: "quiet", "aria-label": `Delete ${name}`, onclick: oneAtATime(() => remove(event)) }, icon("delete"))];
    const still = make("span", { className: "still" }, picture && make("img", { loading: "lazy", alt: "", src: pictureOf("thumbnail", event) }));
    const play = make("button", { className: "play", "aria-label": `Play the clip of ${name}`, onclick: () => open(id, true) }, icon("play"));
    return [make("button", { className: "event", onclick: () => open(id, false) }, still, words), ...(clip ? [play] : [])];
  });
  say(item.querySelector("small"), times);
}

// A choice stays on offer after its last event has gone.
function showFilters({ today, days, labels, regions }) {
  const choices = (select, names) => [...new Set([...names, select.value])].filter(Boolean).map((each) => [each, each]);
  const dates = [...new Set([today, ...days, day ?? today])].filter((each) => each !== ALL_DAYS);
  offer($("filter-day"), [[ALL_DAYS, "All days"], ...dates.map((each) => [each, dayName(each)])], day ?? today);
  offer($("filter-label"), [["", "All classes"], ...choices($("filter-label"), labels)]);
  offer($("filter-region"), [["", "All places"], ...choices($("filter-region"), regions)]);
  $("filter-region").hidden = $("filter-region").length < 2;
}

function show() {
  const { events, loaded, more, newer, totals } = list;
  $("no-events").hidden = !loaded || events.length > 0;
  $("more-events").hidden = !more;
  $("no-pictures").hidden = overview.pictures || overview.clips || !events.length;
  $("events").classList.toggle("pictured", events.some(({ picture, clip }) => picture || clip));
  say(Object.assign($("newer-events"), { hidden: !newer }), newer >= PAGE ? "Many new events" : plural(newer ?? 0, "new event"));
  say($("no-events-text"), day || filters().label || filters().region ? "Nothing was seen that fits these filters." : "Each thing that the camera sees, and each change of its answer, will be listed here.");
  showEach($("events"), events, ({ id }) => id, () => make("li", {}), showEvent);
  $("day").hidden = !loaded;
  if (totals) showDay(totals.day, overview);
}

// Before anything is asked, so that a request that fails cannot leave one day under another's name.
function followFilters() {
  if (JSON.stringify(filters()) === JSON.stringify(list.filters)) return;
  list = { filters: filters(), events: [], count: PAGE };
  show();
}

// The camera limits the size of a page.
async function newest({ filters }, count, before = "") {
  const events = [];
  while (before !== null && events.length < count) {
    const page = await get("history/events", { ...filters, limit: count - events.length, before });
    events.push(...page.events);
    before = page.next;
  }
  return { events, more: before !== null };
}

async function addedUp({ filters, totals }, topId) {
  const askedAt = performance.now();
  if (totals && askedAt < totals.restsUntil + (topId === totals.topId ? TOTALS_MS : 0)) return totals;
  const day = await get("history/day", filters);
  return { day, topId, restsUntil: askedAt + TOTALS_REST * (performance.now() - askedAt) };
}

// Every event that is shown is asked for again, as it may have ended, or have got its clip.
async function load(isLatest) {
  const answer = await get("history");
  if (!isLatest()) return;
  overview = answer;
  $("no-history").hidden = overview.enabled;
  $("kept-events").hidden = !overview.enabled;
  if (!overview.enabled) return;
  showFilters(overview);
  followFilters();
  // While the user is further down the list, new events wait above it, and move nothing under a finger.
  const down = $("events").getBoundingClientRect().top < document.querySelector("main").getBoundingClientRect().top;
  const headId = down && list.events[0]?.id;
  const top = await newest(list, headId ? PAGE : list.count);
  const shown = headId ? await newest(list, list.count, headId + 1) : top;
  const totals = await addedUp(list, top.events[0]?.id);
  if (!isLatest()) return;
  Object.assign(list, shown, { totals, loaded: true, newer: headId ? top.events.filter(({ id }) => id > headId).length : 0 });
  show();
}

async function refresh() {
  const number = ++asked;
  clearTimeout(timer);
  if (now.view !== "history" || document.hidden) return;
  const trouble = await load(() => number === asked).catch((error) => `${error.message} Trying again.`);
  if (number !== asked) return;
  say($("history-trouble"), trouble ?? "");
  timer = setTimeout(refresh, REFRESH_MS);
}

$("filters").onchange = () => {
  day = $("filter-day").value === overview.today ? undefined : $("filter-day").value;
  followFilters();
  refresh();
};
$("more-events").onclick = () => {
  list.count = list.events.length + PAGE;
  refresh();
};
$("newer-events").onclick = () => {
  $("events").scrollIntoView();
  refresh();
};
$("download-days").onclick = oneAtATime(() => download("history/days.csv", filters()));
$("download-events").onclick = oneAtATime(() => download("history/events.csv", filters()));
on("view", refresh);
on("offline", ({ offline }) => offline || refresh());
document.addEventListener("visibilitychange", refresh);
