// The History view: one day's events, newest first.

import { complain, confirmed, oneAtATime } from "./acts.js";
import { address, download, get, post } from "./board.js";
import { showDay } from "./day.js";
import { $, duration, icon, make, say, showEach, showIfChanged } from "./dom.js";
import { enlarge } from "./gallery.js";
import { now, on } from "./store.js";

const PAGE = 48;
const REFRESH_MS = 4000;
const TOTALS_MS = 30000;
let overview = {};
let events = [];
let totals = {};
let deleted = 0;
// The `before` of the next page.
let next = null;
// Undefined for today, so that it moves on at midnight.
let day;
let asked = 0;

const filters = () => ({ day: day ?? overview.today, label: $("filter-label").value, region: $("filter-region").value });
// By the board's clock, as the chart is.
const clock = (time) => time.slice(11, 19);
const joined = (texts) => texts.filter(Boolean).join(" · ");
const pictureOf = (kind, { id, picture }) => address(`history/${kind}`, { id, v: picture });

function where({ kind, region, line, direction }) {
  if (kind === "crossing") return `at ${line}, ${direction}`;
  return region ? `in ${region}` : "";
}

function when({ time, seconds, ongoing, interrupted, position_s, file }) {
  const lasted = ongoing ? "still going" : seconds > 0 && `${interrupted ? "at least " : ""}${duration(seconds)}`;
  const place = file?.split(/[/\\]/).at(-1) ?? (position_s !== null && `at ${duration(position_s)} in the video`);
  return [clock(time), lasted, place];
}

async function remove({ id }) {
  if (!(await confirmed("Delete this event?", "It is removed from the history, with its picture. This cannot be undone.", "Delete"))) return false;
  await post("history/delete", { id });
  deleted += 1;
  events = events.filter((event) => event.id !== id);
  await refresh();
  return true;
}

function open(id) {
  const photos = events.filter(({ picture, clip }) => picture || clip).map((event) => ({
    key: event.id,
    title: `${event.label} ${where(event)}`,
    note: joined(when(event)),
    large: event.picture ? pictureOf("picture", event) : undefined,
    // It starts just before the event.
    video: event.clip && `${address("history/clip", { id: event.id })}#t=${Math.max(0, event.clip_s - 2)}`,
    actions: [{ title: "Delete", icon: "delete", danger: true, act: () => remove(event) }],
  }));
  enlarge(photos, photos.find(({ key }) => key === id));
}

function showEvent(item, event) {
  const { id, label, picture, clip } = event;
  const [title, times] = [`${label} ${where(event)}`, joined(when(event).slice(0, 2))];
  showIfChanged(item, [times, picture, clip, title], () => {
    const words = make("span", { className: "words" }, make("span", { className: "cut" }, make("b", {}, label), ` ${where(event)}`), make("small", { className: "cut" }, times));
    if (!picture && !clip) return [words, make("button", { className: "quiet", "aria-label": `Delete ${title} at ${clock(event.time)}`, onclick: () => remove(event).catch(complain) }, icon("delete"))];
    const still = make("span", { className: "still" }, picture && make("img", { loading: "lazy", alt: "", src: pictureOf("thumbnail", event) }), clip && icon("play"));
    return [make("button", { className: "event", onclick: () => open(id) }, still, words)];
  });
}

function offer(select, options, value = select.value) {
  showIfChanged(select, options, () => options.map(([each, title]) => make("option", { value: each }, title)));
  if (select.value !== value) select.value = options.some(([each]) => each === value) ? value : "";
}

function showFilters({ today, days, labels, regions }) {
  const named = (each) => (each === today ? "Today" : new Date(`${each}T12:00`).toLocaleDateString([], { dateStyle: "medium" }));
  offer($("filter-day"), [...new Set([today, ...days, day ?? today])].map((each) => [each, named(each)]), day ?? today);
  offer($("filter-label"), [["", "All classes"], ...labels.map((each) => [each, each])]);
  offer($("filter-region"), [["", "All places"], ...regions.map((each) => [each, each])]);
  $("filter-region").hidden = !regions.length;
}

function show() {
  $("no-events").hidden = events.length > 0;
  $("more-events").hidden = next === null;
  $("no-pictures").hidden = overview.pictures || overview.clips || !events.length;
  $("events").classList.toggle("pictured", events.some(({ picture, clip }) => picture || clip));
  say($("no-events-text"), day || filters().label || filters().region ? "Nothing was seen that fits these filters." : "Each thing that the camera sees, and each change of its answer, will be listed here.");
  showEach($("events"), events, ({ id }) => id, () => make("li", {}), showEvent);
}

// Only the first page is asked for again. The later ones stay, if they still join on to it.
async function refresh() {
  const number = ++asked;
  overview = await get("history");
  $("no-history").hidden = overview.enabled;
  $("kept-events").hidden = !overview.enabled;
  if (!overview.enabled) return;
  showFilters(overview);
  const page = await get("history/events", { ...filters(), limit: PAGE });
  // Adding up a busy day costs the board the most, so that waits until there is news.
  const news = JSON.stringify([filters(), page.events[0]?.id, deleted, Math.floor(Date.now() / TOTALS_MS)]);
  if (news !== totals.news) totals = { news, ...(await get("history/day", filters())) };
  if (number !== asked) return;
  const joins = page.next !== null && events.some(({ id }) => id === page.next);
  events = [...page.events, ...(joins ? events.filter(({ id }) => id < page.next) : [])];
  if (events.length <= PAGE) next = page.next;
  showDay(totals, overview.labels);
  show();
}

$("filters").onchange = () => {
  day = $("filter-day").value === overview.today ? undefined : $("filter-day").value;
  events = [];
  refresh().catch(complain);
};
$("more-events").onclick = oneAtATime(async () => {
  const [before, wanted] = [next, filters()];
  const page = await get("history/events", { ...wanted, limit: PAGE, before });
  if (JSON.stringify(wanted) !== JSON.stringify(filters()) || events.at(-1)?.id < before) return;
  [events, next] = [[...events, ...page.events], page.next];
  show();
});
$("download-events").onclick = oneAtATime(() => download("history/events.csv", filters()));

const poll = oneAtATime(refresh);
on("view", ({ view }) => view === "history" && poll());
// Not while the user is further down, where new events would push the list along.
setInterval(() => now.view === "history" && !day && !now.offline && !document.hidden && document.querySelector("main").scrollTop < 200 && poll(), REFRESH_MS);
