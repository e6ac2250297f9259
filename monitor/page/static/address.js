// All that the reader has chosen is in the address, like #explorer?model=fraud&version=v3&threshold=0.4

const SETTLE_MILLISECONDS = 150; // browsers limit how often an address may be replaced
// In a notebook's frame the choices stay in memory: its links and history would be those of the notebook.
const INLINE = location.protocol === "about:";

let current = parseAddress();
let pendingWrite;
let adjusting = null; // the names of the choices that the newest step adjusts
let onAddress = () => {};

/** The choices, by name. `page` is the view. */
export function address() {
  return current;
}

export function watchAddress(listener) {
  onAddress = listener;
  addEventListener("click", (event) => {
    const link = INLINE && event.target.closest("a[href^='#']");
    if (!link) return;
    event.preventDefault();
    [current, adjusting] = [parseAddress(link.getAttribute("href")), null];
    listener();
  });
  addEventListener("hashchange", () => {
    if (location.hash === href(current)) return;
    clearTimeout(pendingWrite);
    [current, adjusting] = [parseAddress(), null];
    listener();
  });
}

export function href({ page, ...choices }) {
  const query = new URLSearchParams(Object.entries(choices).filter(([, value]) => value != null)).toString();
  return `#${page ?? ""}${query && "?"}${query}`;
}

/** Change some choices, in a step that Back undoes. */
export function choose(changes) {
  write("replaceState");
  [current, adjusting] = [{ ...current, ...changes }, null];
  write("pushState");
  onAddress();
}

/** Like `choose`, but a run of changes to one choice, as in a drag, is a single step. */
export function adjust(changes) {
  const names = Object.keys(changes).join();
  if (names === adjusting) {
    current = { ...current, ...changes };
    clearTimeout(pendingWrite);
    pendingWrite = setTimeout(write, SETTLE_MILLISECONDS, "replaceState");
    onAddress();
  } else choose(changes);
  adjusting = names;
}

/** Write down what was only a default, so that a link still shows the same once the default is another. */
export function spellOut(defaults) {
  if (sameChoices(current, defaults, Object.keys(defaults))) return;
  current = { ...current, ...defaults };
  write("replaceState");
}

function write(method) {
  clearTimeout(pendingWrite);
  if (!INLINE) history[method](null, "", location.href.split("#")[0] + href(current));
}

export function chosenNumber(name) {
  const number = Number.parseFloat(current[name]);
  return Number.isFinite(number) ? number : null;
}

/** The choices that name a series, or the series that an alert is about. */
export function naming({ model, version, decision, segment }) {
  const [field, value] = Object.entries(segment ?? {})[0] ?? [];
  return { model, version, decision: decision === "default" ? null : decision, field, value };
}

export function sameChoices(one, other, names) {
  return names.every((name) => (one[name] ?? null) === (other[name] ?? null));
}

function parseAddress(hash = location.hash) {
  const [, page, query] = hash.match(/^#?([^?]*)\??(.*)$/);
  return { ...Object.fromEntries(new URLSearchParams(query)), page: page || "overview" };
}
