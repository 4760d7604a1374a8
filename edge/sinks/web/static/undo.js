// Undo and Redo, for every change that any phone has made.

import { oneAtATime } from "./acts.js";
import { post } from "./board.js";
import { $ } from "./dom.js";
import { now, on } from "./store.js";

// The steps that the buttons name. The board refuses any other, so a tap never takes back a later change.
let shown = {};

function show(news) {
  // It would move things under the finger.
  if (now.holding) return;
  shown = now.view === "history" ? {} : news;
  for (const [id, verb] of [["undo", "Undo"], ["redo", "Redo"]]) Object.assign($(id), { hidden: !shown[id], title: `${verb} ${shown[id]}` });
  $("undo-title").textContent = $("undo").title;
}

// The reply to a change in Adjust comes before the next state.
on("setup", ({ setup }) => show(setup));
on("state view holding", ({ state }) => show(state));
for (const id of ["undo", "redo"]) $(id).onclick = oneAtATime(() => post(id, { step: shown[`${id}_step`] }));
