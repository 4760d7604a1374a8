// The way that each tracked object has come.

import { $, draw } from "./dom.js";

const KEPT_MS = 4000;
// By the tracker's identity. An object that is hidden for a moment keeps its trail.
const trails = new Map();

export function showTrails(marks) {
  const time = performance.now();
  const tracked = marks.filter(({ found }) => Number.isInteger(found?.tracker_id));
  for (const { found, xyxy: [x1, y1, x2, y2] } of tracked) {
    trails.set(found.tracker_id, [...(trails.get(found.tracker_id) ?? []), { time, place: [(x1 + x2) / 2, (y1 + y2) / 2] }]);
  }
  for (const [id, points] of trails) {
    const recent = points.filter((point) => time - point.time < KEPT_MS);
    if (recent.length) trails.set(id, recent);
    else trails.delete(id);
  }
  const path = ({ found, colour }) => draw("path", { d: `M${trails.get(found.tracker_id).map(({ place }) => place).join("L")}`, stroke: colour });
  $("trails").replaceChildren(...tracked.map(path));
}
