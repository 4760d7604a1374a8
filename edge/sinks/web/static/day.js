// One day or all days, added up: what was seen by hour and by day, how long it lasted, and the crossings.

import { $, at, duration, listed, make, mostFirst, plural, showIfChanged, sum, swatch } from "./dom.js";
import { roundedUp, ticks } from "./plots.js";
import { bar, bars, card } from "./readings.js";

// Okabe and Ito's, which the colour-blind can tell apart. The rarer classes share the grey.
const COLOURS = ["#56b4e9", "#e69f00", "#cc79a7", "#0072b2", "#d6c800"];
// Only for a class whose name is a verdict.
const [GOOD, BAD] = ["#009e73", "#d55e00"];
const MOST_STATES = 6;
const MOST_ROWS = 14;
const OTHER = "#85909c";
const HOURS = [...Array(24).keys()];

const named = (hour) => `${String(hour).padStart(2, "0")}:00`;

function chart({ seen, hours, states }, colourOf) {
  const unit = states.length ? "event" : "object";
  const labels = mostFirst(seen).map(([label]) => label);
  const totals = HOURS.map((hour) => sum(labels.map((label) => hours[label][hour])));
  const top = 2 * roundedUp(Math.ceil(Math.max(...totals) / 2));
  const column = (hour) => {
    const present = labels.filter((label) => hours[label][hour]);
    const title = `${named(hour)}: ${listed(Object.fromEntries(present.map((label) => [label, hours[label][hour]])))}`;
    return make("div", { title }, ...present.map((label) => make("i", { style: { height: at(hours[label][hour] / top), background: colourOf(label) } })));
  };
  const busiest = `By hour, the most are ${Math.max(...totals)}, from ${named(totals.indexOf(Math.max(...totals)))}.`;
  const columns = make("div", { className: "columns" }, ...HOURS.map(column));
  const axes = make("div", { className: "axes tall", role: "img", "aria-label": busiest }, ticks("y", [top, top / 2, 0]), columns, ticks("x", [0, 6, 12, 18, 24].map(named)));
  const key = labels.map((label) => make("span", {}, swatch(colourOf(label)), `${label} `, make("b", {}, seen[label].toLocaleString("en"))));
  return card(`${plural(sum(totals), unit)}, by hour`, make("div", { className: "stack" }, axes, make("div", { className: "legend" }, ...key)));
}

function states(list, colourOf) {
  const seconds = new Map();
  for (const each of list) seconds.set(each.label, (seconds.get(each.label) ?? 0) + each.seconds);
  const [whole, regions] = [sum([...seconds.values()]), new Set(list.map(({ region }) => region)).size];
  const longest = [...seconds].sort((a, b) => b[1] - a[1]).slice(0, MOST_STATES);
  const rows = longest.map(([label, its]) => bar(label, duration(its), its / whole, { colour: colourOf(label) }));
  return whole > 0 && card("Time in each state", bars(rows), regions > 1 && `Added up over ${regions} regions.`);
}

// Each row is a title, a text and a length.
const plainBars = (rows) => bars(rows.map(([title, text, length]) => bar(title, text, length / Math.max(...rows.map((row) => row[2])), { colour: OTHER })));

function crossed(crossings) {
  const rows = Object.entries(crossings).flatMap(([line, ways]) => Object.entries(ways).map(([way, counts]) => [`${line}, ${way}`, listed(counts), sum(Object.values(counts))]));
  return rows.length > 0 && card("Crossings", plainBars(rows), Object.entries(crossings).map(occupancy).join(" "));
}

// In minus out.
function occupancy([line, ways]) {
  const [[way, count], [, back] = [0, 0]] = Object.entries(ways).map(([name, counts]) => [name, sum(Object.values(counts))]).sort((a, b) => b[1] - a[1]);
  return count === back ? `At ${line}, as many came back as went.` : `At ${line}, ${count - back} more went ${way} than came back.`;
}

function stayed(stays) {
  const rows = stays.filter(({ seconds }) => seconds).map(({ region, label, events, seconds }) => [region ? `${label} in ${region}` : label, `${duration(seconds / events)} (${plural(events, "visit")})`, seconds / events]);
  return rows.length > 0 && card("Mean stay", plainBars(rows.slice(0, MOST_ROWS)));
}

function byDay(days) {
  const rows = Object.entries(days).map(([day, counts]) => [day, listed(counts), sum(Object.values(counts))]);
  return rows.length > 1 && card("By day", plainBars(rows.reverse().slice(0, MOST_ROWS)));
}

// With few `labels` in the whole history, each keeps its colour from day to day.
export function showDay(day, { labels, verdicts }) {
  const verdictOf = new Map(Object.entries(verdicts));
  const few = labels.length - verdictOf.size <= COLOURS.length;
  const coloured = (few ? labels : mostFirst(day.seen).map(([label]) => label)).filter((label) => !verdictOf.has(label));
  const colourOf = (label) => (verdictOf.has(label) ? (verdictOf.get(label) ? GOOD : BAD) : (COLOURS[coloured.indexOf(label)] ?? OTHER));
  const cards = () => [Object.keys(day.seen).length > 0 && chart(day, colourOf), states(day.states, colourOf), crossed(day.crossings), stayed(day.stays), byDay(day.days)];
  showIfChanged($("day"), [day, coloured], () => cards().filter(Boolean));
}
