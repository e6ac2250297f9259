// Documents by name: from the file itself, or from the daemon, asked again whenever it has swept.

const POLL_MILLISECONDS = 1000;
const PATIENCE_MILLISECONDS = 10000;

let status = {};
let loaded = new Map(); // since the last sweep
let failure = null; // of a request since then
const lastGood = new Map();

export const offline = document.getElementById("overview") !== null;

/** If it cannot be had now, the last one that could stands in, and `sourceStatus` tells of that. */
export function load(name) {
  if (!loaded.has(name)) loaded.set(name, offline ? embedded(name) : fetchedOrKept(name));
  return loaded.get(name);
}

/** `problem` says why the figures may be stale. There are none until it is `ready`. */
export function sourceStatus() {
  const ready = offline || Boolean(status.stamp) || lastGood.has("overview");
  const absent =
    !status.stamp && ready && !offline && (status.decides ? "the monitor is starting" : "another replica decides");
  return { ...status, ready, problem: (status.decides === false && absent) || status.problem || absent || failure };
}

/** Calls the listener at first, whenever the status changes, and to try again after a failure. */
export async function watchSource(listener) {
  if (offline) return listener();
  for (; ; await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS))) {
    if (document.hidden && status.stamp) continue;
    const latest = await fetched("status").catch(() => ({
      ...status,
      problem: "the monitor is not answering",
      lost: true,
    }));
    const renew = !latest.lost && (latest.stamp !== status.stamp || failure);
    if (!renew && JSON.stringify(latest) === JSON.stringify(status)) continue;
    if (renew) [loaded, failure] = [new Map(), null];
    status = latest;
    await listener();
  }
}

async function embedded(name) {
  return JSON.parse(document.getElementById(name).textContent);
}

async function fetchedOrKept(name) {
  try {
    if (status.lost || !status.stamp) throw new Error("the monitor has no figures to give");
    lastGood.set(name, await fetched(name));
  } catch (error) {
    failure = "a request to the monitor failed";
    if (!lastGood.has(name)) throw error;
  }
  return lastGood.get(name);
}

async function fetched(name) {
  const response = await fetch(`page/${name}`, { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
  if (!response.ok) throw new Error(`the monitor answered ${response.status}`);
  return response.json();
}
