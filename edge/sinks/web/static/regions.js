// Choosing one of the regions that the model judges: in the picture, from their list, or in Teach.

import { $, boxOf, clamp, make, offer, showEach, swatch } from "./dom.js";
import { boxes, judgedRegions, now, on, set } from "./store.js";

const NEAR_LINE_PX = 18;
// A share of the picture, as an object may be small and on the move.
const NEAR_BOX = 0.06;

// Where a pointer is, in shares of the picture.
export function placeOf({ clientX, clientY }) {
  const { left, top, width, height } = $("screen").getBoundingClientRect();
  return [clamp((clientX - left) / width), clamp((clientY - top) / height)];
}

// A line that is near wins. Where regions overlap, it is the one whose middle is nearest.
export function zoneAt(zones, [x, y]) {
  const { width, height } = $("screen").getBoundingClientRect();
  function away({ kind, xyxy }) {
    const [x1, y1, x2, y2] = kind === "line" ? xyxy : boxOf(xyxy);
    if (kind !== "line") return x1 <= x && x <= x2 && y1 <= y && y <= y2 ? NEAR_LINE_PX + Math.hypot((x1 + x2) / 2 - x, (y1 + y2) / 2 - y) : Infinity;
    const [dx, dy, px, py] = [(x2 - x1) * width, (y2 - y1) * height, (x - x1) * width, (y - y1) * height];
    const along = clamp((px * dx + py * dy) / (dx * dx + dy * dy));
    const distance = Math.hypot(px - along * dx, py - along * dy);
    return distance < NEAR_LINE_PX ? distance : Infinity;
  }
  return zones.filter((zone) => away(zone) < Infinity).sort((a, b) => away(a) - away(b))[0];
}

export const toggle = (name) => set({ chosen: name === now.chosen ? undefined : name });

$("screen").addEventListener("click", (event) => {
  const roomy = (xyxy) => xyxy.map((share, index) => share + (index < 2 ? -NEAR_BOX : NEAR_BOX));
  const choices = [...judgedRegions(), ...boxes().map(({ title, xyxy }) => [title, { xyxy: roomy(xyxy) }])];
  if (now.view !== "adjust") toggle(zoneAt(choices.map(([name, { xyxy }]) => ({ name, xyxy })), placeOf(event))?.name);
});
$("teach-region").onchange = ({ target }) => set({ chosen: target.value || undefined });

const chip = (name) => make("button", { onclick: () => toggle(name) }, swatch(""), name);

function showChip(button, name) {
  const { order = [], marks, regions } = now.frame ?? {};
  const [colour, said] = order.includes(name) ? [marks[order.indexOf(name)].colour, Object.values(regions[name].values).join(", ")] : ["", "no picture"];
  const facts = String([colour, said, name === now.chosen]);
  if (button.shown === facts) return;
  button.shown = facts;
  button.firstChild.style.background = colour;
  button.setAttribute("aria-label", `${name}: ${said}`);
  button.setAttribute("aria-pressed", name === now.chosen);
}

// Without a picture they lose their values, and stay, so that a stutter does not take the focus away.
let names = [];

on("frame chosen", ({ frame, chosen }) => {
  if (frame) names = frame.order ?? [];
  $("regions").hidden = $("teach-where").hidden = names.length < 2;
  showEach($("region-chips"), names, (name) => name, chip, showChip);
  offer($("teach-region"), [["", "Tap one in the picture"], ...names.map((name) => [name, name])], names.includes(chosen) ? chosen : "");
});
