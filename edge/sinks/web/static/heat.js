// A classifier's heat map, in colours that run from dark to light, so that it needs no colour vision.

import { $, make } from "./dom.js";

const RAMP = [[20, 10, 70], [110, 30, 140], [215, 60, 100], [255, 150, 40], [255, 245, 130]];
const CANVAS_PX = 480;
const cells = make("canvas", {});

function colour(share) {
  const place = Math.min(share, 0.999) * (RAMP.length - 1);
  const [from, to] = RAMP.slice(Math.floor(place));
  return [...from.map((value, channel) => value + (to[channel] - value) * (place % 1)), 255];
}

export function heatKey() {
  const background = `linear-gradient(to right, ${RAMP.map((rgb) => `rgb(${rgb})`)})`;
  return make("span", {}, "Matters little", make("i", { className: "ramp", style: { background } }), "much");
}

// Gives whether there is any.
export function showHeat(predictions) {
  const heated = predictions.filter(({ heat }) => heat);
  $("heat").hidden = !heated.length;
  if (!heated.length) return false;
  const pen = Object.assign($("heat"), { width: CANVAS_PX, height: CANVAS_PX }).getContext("2d");
  pen.imageSmoothingQuality = "high";
  for (const { heat, xyxy = [0, 0, 1, 1] } of heated) {
    const [x1, y1, x2, y2] = xyxy.map((share) => share * CANVAS_PX);
    Object.assign(cells, { width: heat[0].length, height: heat.length });
    cells.getContext("2d").putImageData(new ImageData(Uint8ClampedArray.from(heat.flat().flatMap(colour)), cells.width), 0, 0);
    pen.drawImage(cells, x1, y1, x2 - x1, y2 - y1);
  }
  return true;
}
