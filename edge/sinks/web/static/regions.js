// Choosing one of the regions that the model judges: in the picture, from their list, or in Teach.

import { $, clamp, make, showEach, showIfChanged, swatch } from "./dom.js";
import { chosenRegion, judgedRegions, now, on, set } from "./store.js";

const NEAR_LINE_PX = 18;

// Where a pointer is, in shares of the picture.
export function placeOf({ clientX, clientY }) {
  const { left, top, width, height } = $("screen").getBoundingClientRect();
  return [clamp((clientX - left) / width), clamp((clientY - top) / height)];
}

// A line that is near wins. Where regions overlap, it is the one whose middle is nearest.
export function zoneAt(zones, [x, y]) {
  const { width, height } = $("screen").getBoundingClientRect();
  function away({ kind, xyxy: [x1, y1, x2, y2] }) {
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
  if (now.view !== "adjust") toggle(zoneAt(judgedRegions().map(([name, { xyxy }]) => ({ name, xyxy })), placeOf(event))?.name);
});
$("teach-region").onchange = ({ target }) => set({ chosen: target.value || undefined });

function chip([name]) {
  return make("button", { onclick: () => toggle(name) }, swatch(""), name);
}

on("frame chosen", ({ frame }) => {
  // Without a picture they stay as they were, so that a stutter does not take the focus away.
  if (!frame) return;
  const names = frame.order ?? [];
  $("regions").hidden = $("teach-where").hidden = names.length < 2;
  showEach($("region-chips"), judgedRegions(), ([name]) => name, chip, (button, [name, { values }]) => {
    const facts = [frame.marks[names.indexOf(name)].colour, `${name}: ${Object.values(values).join(", ")}`, name === now.chosen];
    if (button.shown === String(facts)) return;
    button.shown = String(facts);
    button.firstChild.style.background = facts[0];
    button.setAttribute("aria-label", facts[1]);
    button.setAttribute("aria-pressed", facts[2]);
  });
  showIfChanged($("teach-region"), names, () => [make("option", { value: "" }, "Tap one in the picture"), ...names.map((value) => make("option", { value }, value))]);
  if ($("teach-region").value !== (chosenRegion() ?? "")) $("teach-region").value = chosenRegion() ?? "";
});
