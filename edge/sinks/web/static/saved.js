// Looking over the saved photos.

import { complain, confirmed, oneAtATime } from "./acts.js";
import { address, download, get, post } from "./board.js";
import { $, dated, plural } from "./dom.js";
import { showThumbnails } from "./gallery.js";
import { now, on } from "./store.js";

const MORE = 40;
let places = 10;
let shownCount;

function photo({ name, time, note, region, label, detected }) {
  const key = `${name} ${time}`;
  const act = async () => (await confirmed("Delete this photo?", "It is removed from the board. Undo brings it back.", "Delete")) && post("forget", { name });
  return {
    key,
    title: [region, label ?? detected ?? name].filter(Boolean).join(": "),
    note: [time && dated(time), note].filter(Boolean).join(" · "),
    small: address("photo", { name }),
    large: address("photo", { name, large: 1 }),
    actions: [{ title: "Delete", icon: "delete", danger: true, act }],
  };
}

async function show() {
  const count = (shownCount = now.state.saved);
  $("saved").hidden = !count;
  $("saved-title").textContent = plural(count, "saved photo");
  const { photos } = count ? await get("saved", { count: places }) : { photos: [] };
  showThumbnails($("saved-photos"), photos.map(photo), places, more, count);
}

const more = oneAtATime(() => {
  places += MORE;
  return show();
});

// The next state asks again.
function failed(error) {
  shownCount = undefined;
  complain(error);
}

on("state", ({ state }) => state.saved !== shownCount && show().catch(failed));
$("download").onclick = oneAtATime(() => download("download"));
