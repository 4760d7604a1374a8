// What the model says of this frame, in figures: scores, shares of the picture, or counts.

import { $, at, clamp, finePercent, listed, make, mostFirst, percent, showIfChanged, sum, swatch } from "./dom.js";
import { chosenRegion, namesObjects, now, on, predictions } from "./store.js";

const MOST_TILES = 12;

export function card(title, body, note) {
  return make("div", { className: "card" }, make("h2", {}, title), body, note && make("p", { className: "dim" }, note));
}

// `limit` is a mark on the bar.
export function meter(share, { colour = "", limit } = {}) {
  const mark = limit !== undefined && make("b", { style: { left: at(clamp(limit)) } });
  return make("div", { className: "meter" }, make("i", { style: { width: at(clamp(share)), background: colour } }), mark);
}

export const bar = (title, figure, ...meterOf) => make("li", {}, make("span", {}, title), make("span", {}, figure), meter(...meterOf));
export const bars = (items) => make("ol", { className: "readings" }, ...items);

function tiles(entries) {
  const tile = ([title, count, colour, note]) =>
    make("li", {}, make("b", {}, count), make("span", {}, colour && swatch(colour), title), note && make("small", {}, note));
  return entries.length ? make("ul", { className: "tiles" }, ...entries.slice(0, MOST_TILES).map(tile)) : make("p", { className: "dim" }, "Nothing yet.");
}

function total(title, byClass) {
  const count = sum(Object.values(byClass));
  return [title, count, "", count ? listed(byClass) : ""];
}

function counted({ counts, regions, crossings, names }) {
  const stay = (seconds) => seconds >= 1 && `The longest has been inside for ${Math.round(seconds)} s.`;
  return [
    ...Object.entries(crossings).map(([name, ways]) => card(name, tiles(Object.entries(ways).map(([way, each]) => total(`crossed ${way}`, each))))),
    ...Object.entries(regions).map(([name, its]) => card(name, tiles([total("inside", its.inside), total("entered", its.entered)]), stay(its.longest_s))),
    card("Seen so far", tiles(mostFirst(counts))),
    namesObjects() && card("Names so far", tiles(mostFirst(names))),
  ];
}

function totals({ counts, marks, order, regions }) {
  const colour = (value) => marks[order.findIndex((name) => regions[name].values.label === value)]?.colour;
  return card("Totals", tiles(Object.entries(counts).map(([value, count]) => [value, count, colour(value)])));
}

function judged({ top, coverage, score, threshold, measures }, key) {
  const of = chosenRegion() ? ` ${namesObjects() ? "of" : "in region"} ${chosenRegion()}` : "";
  if (top) return card(`Scores${of}`, bars(top.map(([label, share]) => bar(label, percent(share), share))));
  if (threshold) {
    const look = { limit: 0.5, colour: score > threshold ? "var(--bad)" : "" };
    return card(`Anomaly score${of}`, bars([bar("now", score.toFixed(2), score / threshold / 2, look)]), `Above the mark, at ${threshold.toFixed(2)}, it is a defect.`);
  }
  if (coverage) {
    const limits = new Map([...Object.entries(now.setup.defaults.above), ...now.setup.thresholds.above]);
    const colours = new Map(key);
    const share = ([label, limit]) => bar(label, finePercent(coverage[label]), coverage[label], { limit, colour: colours.get(label) });
    return card(`Coverage${of}`, bars([...limits].filter(([label]) => label in coverage).map(share)), "A class is present above its mark.");
  }
  return measures.length ? card(`Measures${of}`, tiles(measures.map(({ name, value, unit }) => [name, `${value ?? "-"}${unit}`]))) : null;
}

function cards(frame) {
  const [one, ...others] = predictions();
  if (frame.inside) return [...counted(frame), chosenRegion() && judged(one, frame.key)].filter(Boolean);
  return [frame.order?.length > 1 && totals(frame), !others.length && judged(one, frame.key)].filter(Boolean);
}

on("frame chosen view", ({ frame, view, chosen, setup }) => {
  if (view !== "live") return;
  const facts = frame?.inside ? [frame.counts, frame.regions, frame.crossings, frame.names, chosenRegion(), chosenRegion() && predictions()[0].caption] : [frame?.counts, predictions().length === 1 && { ...predictions()[0], picture: "", layer: "", heat: "" }];
  showIfChanged($("readings"), [facts, chosen, setup.thresholds], () => (frame ? cards(frame) : []));
});
