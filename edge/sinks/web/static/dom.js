// Making elements, and putting numbers into words.

const SVG = "http://www.w3.org/2000/svg";

export const $ = (id) => document.getElementById(id);
export const at = (share) => `${100 * share}%`;
export const clamp = (value, least = 0, most = 1) => Math.min(most, Math.max(least, value));
export const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
export const percent = (share) => `${Math.round(100 * share)}%`;
// A crack covers a thousandth of a picture.
export const finePercent = (share) => (share >= 0.0995 ? percent(share) : `${Number((100 * share).toPrecision(2))}%`);
export const plural = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
export const mostFirst = (counts) => Object.entries(counts).sort(([a, m], [b, n]) => n - m || a.localeCompare(b));
export const listed = (counts) => mostFirst(counts).map(([label, count]) => `${count} ${label}`).join(", ") || "nothing";
export const dated = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

export function duration(seconds) {
  const whole = Math.round(seconds);
  if (whole < 60) return `${seconds < 9.95 ? Number(seconds.toFixed(1)) : whole} s`;
  return whole < 3600 ? `${Math.floor(whole / 60)} min ${whole % 60} s` : `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

// Strings among the children become text, never markup. A name with a dash is an attribute.
export function make(tag, { style, ...properties }, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") element.setAttribute(name, value);
    else element[name] = value;
  }
  Object.assign(element.style, style);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

export function draw(tag, attributes, ...children) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// A line, or else a rectangle, in shares of the picture.
export const along = (xyxy, axis) => xyxy.filter((_, index) => index % 2 === axis);
// The rectangle around a polygon.
export const boxOf = (xyxy) => [Math.min, Math.max].flatMap((end) => [0, 1].map((axis) => end(...along(xyxy, axis))));

export function shape(kind, xyxy, attributes = {}) {
  const [x1, y1, x2, y2] = xyxy;
  if (xyxy.length > 4) {
    // A polygon's points cannot be percentages.
    const stretched = draw("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" });
    stretched.append(draw("polygon", { points: xyxy.join(" "), "vector-effect": "non-scaling-stroke", ...attributes }));
    return stretched;
  }
  if (kind === "line") return draw("line", { x1: at(x1), y1: at(y1), x2: at(x2), y2: at(y2), ...attributes });
  const place = { x: Math.min(x1, x2), y: Math.min(y1, y2), width: Math.abs(x2 - x1), height: Math.abs(y2 - y1) };
  return draw("rect", { ...Object.fromEntries(Object.entries(place).map(([name, share]) => [name, at(share)])), rx: 2, ...attributes });
}

export const icon = (name) => draw("svg", { class: "icon", "aria-hidden": true }, draw("use", { href: `/static/icons.svg#${name}` }));
export const swatch = (colour) => make("span", { className: "key", style: { background: colour } });

// A screen reader repeats a status that is set again, even to the same words.
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Keeps each item's element between updates, so that it keeps the focus and its picture loads once.
export function showEach(parent, items, keyOf, create, update = () => {}) {
  const earlier = new Map([...parent.children].map((child) => [child.key, child]));
  const elements = items.map((item) => earlier.get(keyOf(item)) ?? Object.assign(create(item), { key: keyOf(item) }));
  const kept = new Set(elements);
  for (const child of earlier.values()) if (!kept.has(child)) child.remove();
  elements.forEach((element, index) => {
    if (parent.children[index] !== element) parent.insertBefore(element, parent.children[index] ?? null);
    update(element, items[index]);
  });
}

// Draws again only what has changed, as most frames say what the one before did.
export function showIfChanged(parent, facts, children) {
  const shown = JSON.stringify(facts);
  if (parent.shown !== shown) Object.assign(parent, { shown }).replaceChildren(...children());
}

// Each option is a value and its title.
export function offer(select, options, value = select.value) {
  showIfChanged(select, options, () => options.map(([each, title]) => make("option", { value: each }, title)));
  if (select.value !== value) select.value = value;
}
