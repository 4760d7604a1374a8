// Asking the camera for news, one request at a time.

import { get, pause } from "./board.js";
import { now, on, set } from "./store.js";
import "./held.js";
import "./hints.js";
import "./history.js";
import "./plots.js";
import "./readings.js";
import "./regions.js";
import "./review.js";
import "./saved.js";
import "./sliders.js";
import "./stage.js";
import "./teach.js";
import "./zones.js";
import { showsPicture, start } from "./shell.js";

const MOST_ROWS = 120;
const RETRY_MS = 1000;
let seen = {};
let number = -1;
let wake = () => {};

async function look() {
  const since = now.rows.at(-1)?.elapsed_s ?? 0;
  const news = await (showsPicture() ? get("live", { after: number, since }) : get("status", { since }));
  const restarted = seen.run && news.run !== seen.run;
  if (restarted || news.version !== seen.version || !now.setup.started) {
    const [state, setup] = await Promise.all([get("state"), get("setup")]);
    set({ state, setup });
  }
  [seen, number] = [news, news.number ?? -1];
  set({
    frame: news.frame ?? null,
    trouble: news.seeing ? "" : "No picture from the camera",
    offline: false,
    learning: news.learning,
    rows: restarted ? [] : news.rows.length ? [...now.rows, ...news.rows].slice(-MOST_ROWS) : now.rows,
  });
}

// Until `wake` is called, if that is sooner.
const rest = (ms) => Promise.race([pause(ms), new Promise((resolve) => (wake = resolve))]);

on("view", () => wake());
addEventListener("posted", () => wake());
start();
for (;;) {
  if (document.hidden) {
    // Nothing is encoded for a page that nobody sees.
    set({ frame: null, trouble: "Connecting" });
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
  try {
    await look();
    if (!showsPicture()) await rest(RETRY_MS);
  } catch (error) {
    if (error instanceof TypeError) reportError(error);
    set({ frame: null, trouble: error.message, offline: true });
    await rest(RETRY_MS);
  }
}
