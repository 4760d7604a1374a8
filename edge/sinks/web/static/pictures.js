// Asking again for pictures that did not arrive, as a browser never does.

import { now } from "./store.js";

const RETRY_MS = 2000;
// One that the board has deleted will never come.
const MOST_TRIES = 3;
const tries = new WeakMap();

setInterval(() => {
  if (now.offline || document.hidden) return;
  for (const image of document.images) {
    const [failed, count] = [image.src && image.complete && !image.naturalWidth, tries.get(image) ?? 0];
    if (!failed || count === MOST_TRIES) continue;
    tries.set(image, count + 1);
    image.setAttribute("src", image.src);
  }
}, RETRY_MS);
