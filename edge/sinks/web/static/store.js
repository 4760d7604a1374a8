// What the page knows. Each part says which of it to be told about.

export const now = {
  view: "live",
  // From /live. The frame is null while there is no picture, and `trouble` then says why.
  frame: null,
  trouble: "Connecting",
  // The picture's age in seconds, once it is too old to pass for live.
  oldS: 0,
  offline: false,
  learning: false,
  rows: [],
  // From /state and /setup.
  state: {},
  setup: { zones: [], defaults: {}, thresholds: {} },
  // The name of the region or the line that the user has chosen.
  chosen: undefined,
  // Whether a button is being held to teach.
  holding: false,
};
const listeners = [];

export const on = (names, listener) => listeners.push([names.split(" "), listener]);

export function set(news) {
  const changed = Object.keys(news).filter((name) => now[name] !== news[name]);
  Object.assign(now, news);
  for (const [names, listener] of listeners) if (names.some((name) => changed.includes(name))) listener(now);
}

// The regions that the model judges one by one, as [name, prediction]. A detector has none.
export const judgedRegions = () => now.frame?.order?.map((name) => [name, now.frame.regions[name]]) ?? [];
// The region that Teach, Wrong? and Save are for. With none, Save keeps every region.
export const chosenRegion = () => (now.frame?.order?.includes(now.chosen) ? now.chosen : undefined);
// The chosen region's prediction, or else every one that the model gave for the frame.
export function predictions() {
  if (!now.frame?.order) return now.frame ? [now.frame] : [];
  return (chosenRegion() ? [chosenRegion()] : now.frame.order).map((name) => now.frame.regions[name]);
}

// The choices of this browser. One that blocks storage forgets them with the page.
const choices = new Map();

export function remembered(name) {
  try {
    return choices.get(name) ?? JSON.parse(localStorage.getItem(name));
  } catch {
    return null;
  }
}

export function remember(name, value) {
  choices.set(name, value);
  try {
    localStorage.setItem(name, JSON.stringify(value));
  } catch {
    // `choices` has it.
  }
}
