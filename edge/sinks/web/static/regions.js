// Choosing a region with a tap, and the colours that a model lays over the picture.

import { $, make } from "./board.js";

let name;
let regions = {};

// The region that Teach, Wrong? and Save are for. With none, Save keeps every region.
export const chosen = () => (Object.hasOwn(regions, name) ? name : undefined);

$("screen").onclick = ({ clientX, clientY }) => {
  const { left, top, width, height } = $("screen").getBoundingClientRect();
  const [x, y] = [(clientX - left) / width, (clientY - top) / height];
  // Where regions overlap, it is the one whose middle is nearest.
  const away = ([, { xyxy: [x1, y1, x2, y2] }]) => Math.hypot((x1 + x2) / 2 - x, (y1 + y2) / 2 - y);
  const under = Object.entries(regions).filter(([, { xyxy: [x1, y1, x2, y2] }]) => x1 <= x && x <= x2 && y1 <= y && y <= y2);
  const tapped = under.sort((a, b) => away(a) - away(b))[0]?.[0];
  name = tapped === name ? undefined : tapped;
};

// Gives the chosen region's prediction, or else the frame's.
export function showRegions(frame) {
  regions = frame.order ? frame.regions : {};
  const region = regions[chosen()];
  const [x1, y1, x2, y2] = (region?.xyxy ?? [0, 0, 1, 1]).map((share) => 100 * share);
  for (const id of ["chosen", "heat"]) Object.assign($(id).style, { left: `${x1}%`, top: `${y1}%`, width: `${x2 - x1}%`, height: `${y2 - y1}%` });
  $("chosen").hidden = !region;
  $("layer").hidden = !frame.layer;
  if (frame.layer) $("layer").src = frame.layer;
  $("key").replaceChildren(...(frame.key ?? []).map(([title, colour]) => {
    const element = make("span", {}, title);
    element.style.background = colour;
    return element;
  }));
  return region ?? frame;
}
