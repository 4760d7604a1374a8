// Buttons that take shots for as long as they are held.

import { complain, toast } from "./acts.js";
import { newStep, pause, post } from "./board.js";
import { chosenRegion, now, set } from "./store.js";

const SHOT_EVERY_MS = 200;
let pressed = false;

async function capture(button, labelOf) {
  pressed = true;
  const label = !now.holding && labelOf();
  if (!label) return;
  const [title, step] = [button.textContent, newStep()];
  let count = 0;
  set({ holding: true });
  button.classList.add("on");
  try {
    do {
      await Promise.all([post("teach", { label, step, region: chosenRegion() }), pause(SHOT_EVERY_MS)]);
      button.textContent = "Keep holding";
      count += 1;
    } while (pressed);
    if (count === 1) toast("That took one shot. Keep the button held for more.");
  } catch (error) {
    complain(error);
  }
  button.textContent = title;
  button.classList.remove("on");
  set({ holding: false });
}

// `labelOf` gives the class to teach, or nothing if there is none yet.
export function holdToTeach(button, labelOf) {
  button.onpointerdown = (event) => event.button === 0 && capture(button, labelOf);
  button.onkeydown = (event) => {
    if (![" ", "Enter"].includes(event.key)) return;
    event.preventDefault();
    if (!event.repeat) capture(button, labelOf);
  };
  // A screen reader cannot hold a button, so each of its clicks takes one shot.
  button.onclick = ({ detail }) => {
    if (detail || now.holding) return;
    capture(button, labelOf);
    pressed = false;
  };
  button.oncontextmenu = (event) => event.preventDefault();
  return button;
}

for (const name of ["pointerup", "pointercancel", "keyup", "blur"]) addEventListener(name, () => (pressed = false));
