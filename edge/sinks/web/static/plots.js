// The running plots, of the log's rows.

import { $, draw, make, say } from "./dom.js";
import { on } from "./store.js";

const SPANS_S = [30, 60, 120];
const PLOTS = [
  ["fps", "Speed", "FPS"],
  ["latency_p50_ms", "Latency", "ms"],
  ["power_w", "Power", "W"],
  ["temperature_c", "Temp.", "°C"],
].map(([key, title, unit]) => {
  const [value, axes] = [make("b", {}), make("div", { className: "axes", role: "img" })];
  const head = make("div", { className: "row" }, make("h2", { className: "grows" }, title), value);
  const card = make("div", { className: "card plot", id: key, hidden: true }, head, axes);
  $("plots").append(card);
  return { key, unit, value, axes, card };
});

// The least round number that is no smaller, and whose half is round too.
export function roundedUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value || 1));
  return Number((unit * [1, 2, 3, 4, 6, 8, 10].find((factor) => factor * unit >= value)).toPrecision(2));
}

export const ticks = (className, labels) => make("div", { className }, ...labels.map((label) => make("span", {}, label)));

function plot({ key, unit, value, axes, card }, rows, offline) {
  const known = rows.map((row) => row[key]).filter((each) => each !== null);
  card.hidden = !known.length;
  if (!known.length) return;
  const last = rows.at(-1);
  const top = roundedUp(1.05 * Math.max(...known));
  const spanS = SPANS_S.find((span) => span >= last.elapsed_s - rows[0].elapsed_s) ?? SPANS_S.at(-1);
  // A second without a value breaks the line.
  const runs = [[]];
  for (const row of rows) {
    const x = 1 - (last.elapsed_s - row.elapsed_s) / spanS;
    if (row[key] === null) runs.push([]);
    else if (x >= 0) runs.at(-1).push([x, 1 - row[key] / top]);
  }
  const path = (className, steps) => draw("path", { class: className, d: runs.filter((run) => run.length).map(steps).join("") });
  const lines = [
    draw("path", { class: "grid", d: "M0 0H1M0 .5H1M0 1H1" }),
    path("area", (run) => `M${run[0][0]} 1L${run.join("L")}V1z`),
    path("", (run) => `M${run.join("L")}h0`),
  ];
  const svg = draw("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, ...lines);
  axes.replaceChildren(ticks("y", [top, top / 2, 0]), svg, ticks("x", [`−${spanS} s`, `−${spanS / 2} s`, "now"]));
  axes.setAttribute("aria-label", `From ${Math.min(...known).toFixed(1)} to ${Math.max(...known).toFixed(1)} ${unit} in the last ${spanS} seconds`);
  value.textContent = offline || last[key] === null ? "-" : `${last[key].toFixed(last[key] < 100 ? 1 : 0)} ${unit}`;
}

on("rows offline", ({ rows, offline }) => {
  for (const each of PLOTS) plot(each, rows, offline);
  const throttling = !offline && rows.at(-1)?.throttling;
  say($("alarm"), throttling && throttling !== "none" ? `The board reports: ${throttling}` : "");
});
