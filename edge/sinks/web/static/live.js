// The live picture, its prediction and its heat map.

import { $, get, make, pause, percent } from "./board.js";
import { listed, showCounts } from "./counts.js";
import { showHeld } from "./held.js";
import { addRows, forgetRows, lastSecond, showNoFigures } from "./plots.js";
import { chosen, showRegions } from "./regions.js";
import { showShots } from "./teach.js";

function showNothing(why) {
  document.body.className = "stale";
  $("label").textContent = why;
  $("guess").textContent = "";
  $("top").replaceChildren();
  showCounts({});
  showRegions({});
}

function showOffline(why) {
  showNothing(why);
  showNoFigures();
  document.body.classList.add("offline");
  $("learning").hidden = true;
}

function showFrame(frame) {
  const { picture, inside } = frame;
  const { caption, values, unknown, top = [], heat } = showRegions(frame);
  const label = inside ? listed(inside) : (values.label ?? caption);
  const [best, score] = top[0] ?? [];
  document.body.className = unknown ? "unknown" : "";
  $("picture").src = picture;
  $("label").textContent = chosen() ? `${chosen()}: ${label}` : label;
  $("guess").textContent = !best ? "" : unknown ? `best guess: ${best}, ${percent(score)}` : percent(score);
  $("top").replaceChildren(...top.map(bar));
  showHeat(heat || [[0.5]]);
  $("heat-switch").hidden = Boolean(inside);
  showCounts(frame);
}

function bar([label, score]) {
  const line = make("i", {});
  line.style.width = percent(score);
  return make("li", {}, make("span", {}, label), percent(score), line);
}

function showHeat(heat) {
  const canvas = Object.assign($("heat"), { width: heat[0].length, height: heat.length });
  // Cold places dim and hot ones turn red, so that it shows on a red thing too.
  const pixels = heat.flat().flatMap((share) => (share < 0.5 ? [0, 0, 40, 110 - 220 * share] : [255, 30, 60, 220 * share - 110]));
  canvas.getContext("2d").putImageData(new ImageData(Uint8ClampedArray.from(pixels), canvas.width), 0, 0);
}

$("picture").onload = ({ target }) => $("screen").style.setProperty("--shape", target.naturalWidth / target.naturalHeight);
$("show-heat").onchange = ({ target }) => {
  $("heat").hidden = !target.checked;
  $("layer").style.visibility = target.checked ? "" : "hidden";
};

let seen = { number: -1 };
for (;;) {
  if (document.hidden) {
    // Nothing is encoded for a page that nobody sees.
    showOffline("Connecting");
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
  try {
    const live = await get("live", { after: seen.number, since: lastSecond() });
    if (seen.run && live.run !== seen.run) forgetRows();
    else addRows(live.rows);
    if (live.frame) showFrame(live.frame);
    else showNothing("No picture from the camera");
    $("learning").hidden = !live.learning;
    if (live.version !== seen.version || live.run !== seen.run) {
      const state = await get("state");
      showShots(state);
      showHeld(state);
      const count = state.class_count;
      $("model").textContent = `${count ? `${count} ${count === 1 ? "class" : "classes"}. ` : ""}Trained on ${state.model}`;
    }
    seen = live;
  } catch (error) {
    showOffline(error.message);
    await pause(1000);
  }
}
