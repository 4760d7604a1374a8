// Talking to the camera.

const token = new URLSearchParams(location.search).get("token");
// Where there are several cameras, this one's page and requests are below it.
export const prefix = location.pathname.match(/^\/cameras\/\d+/)?.[0] ?? "";
// A change may have many photos to write to a slow card.
const TIMEOUT_MS = { GET: 8000, POST: 60000 };

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
// Requests that share a step are undone together.
export const newStep = () => String(Math.random());

export function address(path, query = {}, below = prefix) {
  return `${below}/${path}?${new URLSearchParams(token ? { ...query, token } : query)}`;
}

async function ask(url, options) {
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS[options.method]) }).catch(() => {
    throw new Error("The camera does not answer.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export const get = (path, query) => ask(address(path, query), { method: "GET" });

export async function post(path, body = {}) {
  const reply = await ask(address(path), { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
  // So that a view without a picture asks at once what has changed.
  dispatchEvent(new Event("posted"));
  return reply;
}

// Not a plain link, which would leave the page for an error if the camera has stopped.
export async function download(path, query) {
  await get("state");
  Object.assign(document.createElement("a"), { href: address(path, query), download: "" }).click();
}
