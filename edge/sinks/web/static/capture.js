// Buttons that take shots for as long as they are held.

import { complain, toast } from "./acts.js";
import { newStep, pause, post } from "./board.js";
import { chosenRegion, now, set } from "./store.js";

const SHOT_EVERY_MS = 200;
// A finger may be about to scroll. It holds the button once it has rested this long, within this distance.
const REST_MS = 400;
const REST_PX = 10;
let pressed = false;
let resting;

async function capture(button, labelOf) {
  stopResting();
  pressed = true;
  const label = !now.holding && labelOf();
  if (!label) return;
  const [title, step, region] = [button.textContent, newStep(), chosenRegion()];
  let count = 0;
  let refusal;
  set({ holding: true });
  button.classList.add("on");
  try {
    do {
      // A face is often turned away for a moment.
      const taught = post("teach", { label, step, region }).then(() => (count += 1));
      await Promise.all([now.state.faces ? taught.catch((error) => (refusal = error)) : taught, pause(SHOT_EVERY_MS)]);
      button.textContent = "Keep holding";
    } while (pressed);
    if (!count) throw refusal;
    if (count === 1) toast("That took one shot. Keep the button held for more.");
  } catch (error) {
    complain(error);
  }
  button.textContent = title;
  button.classList.remove("on");
  set({ holding: false });
}

function stopResting() {
  clearTimeout(resting?.timer);
  resting = undefined;
}

function release() {
  pressed = false;
  stopResting();
}

// `labelOf` gives the class to teach, or nothing if there is none yet.
export function holdToTeach(button, labelOf) {
  const takeOne = () => {
    capture(button, labelOf);
    release();
  };
  button.onpointerdown = (event) => {
    if (event.button) return;
    stopResting();
    if (event.pointerType === "mouse") capture(button, labelOf);
    else resting = { event, timer: setTimeout(capture, REST_MS, button, labelOf) };
  };
  button.onpointermove = ({ clientX, clientY }) => resting && Math.hypot(clientX - resting.event.clientX, clientY - resting.event.clientY) > REST_PX && stopResting();
  button.onpointerup = () => resting && takeOne();
  // A finger that drifts during a hold must not scroll, which would end the hold.
  button.addEventListener("touchmove", (event) => pressed && event.cancelable && event.preventDefault(), { passive: false });
  button.onkeydown = (event) => {
    if (![" ", "Enter"].includes(event.key)) return;
    event.preventDefault();
    if (!event.repeat) capture(button, labelOf);
  };
  // A screen reader cannot hold a button, so each of its clicks takes one shot.
  button.onclick = ({ detail }) => detail || now.holding || takeOne();
  button.oncontextmenu = (event) => event.preventDefault();
  return button;
}

for (const name of ["pointerup", "pointercancel", "keyup", "blur"]) addEventListener(name, release);
