// A detector's boxes, lines and regions over the picture, and its counts beside it.

import { $, make } from "./board.js";

const at = (share) => `${100 * share}%`;

export function listed(byClass) {
  const mostFirst = Object.entries(byClass).sort(([a, m], [b, n]) => n - m || a.localeCompare(b));
  return mostFirst.map(([label, count]) => `${count} ${label}`).join(", ") || "nothing";
}

function shape({ kind, xyxy: [x1, y1, x2, y2], colour }) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", kind === "line" ? "line" : "rect");
  const place = kind === "line" ? { x1, y1, x2, y2 } : { x: x1, y: y1, width: x2 - x1, height: y2 - y1 };
  for (const [name, share] of Object.entries(place)) element.setAttribute(name, at(share));
  element.setAttribute("class", kind);
  element.setAttribute("stroke", colour);
  return element;
}

function tag({ xyxy: [x, y, end], caption, colour }) {
  const element = make("span", {}, caption);
  // Near the right edge, it runs to the left.
  const side = x > 0.8 ? { right: at(1 - Math.max(x, end)) } : { left: at(x) };
  Object.assign(element.style, { ...side, top: `max(0px, ${at(y)} - 1rem)`, background: colour });
  return element;
}

export function showCounts({ marks = [], counts, regions = {}, crossings = {}, order }) {
  $("shapes").replaceChildren(...marks.map(shape));
  $("tags").replaceChildren(...marks.map(tag));
  // A detector counts in its regions. Other models judge each one, and give their `order`.
  const rows = order?.map((name) => [name, regions[name].caption]) ?? (counts ? [["seen", listed(counts)]] : []);
  for (const [name, { inside, entered, longest_s }] of Object.entries(order ? {} : regions)) {
    const stay = longest_s ? `, for ${Math.round(longest_s)} s` : "";
    rows.push([`${name}, inside`, listed(inside) + stay], [`${name}, entered`, listed(entered)]);
  }
  for (const [name, ways] of Object.entries(crossings)) {
    rows.push(...Object.entries(ways).map(([way, totals]) => [`${name}, ${way}`, listed(totals)]));
  }
  $("counts").replaceChildren(...rows.flatMap(([title, text]) => [make("span", {}, title), make("b", {}, text)]));
}
