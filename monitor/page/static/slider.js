// The controls that choose a threshold: a slider, a box, steps to its neighbours, and jumps to the picks.

import { adjust, choose } from "address.js";
import { h } from "dom.js";
import { badge, picker } from "elements.js";

const PICK_SIGNS = { "diamond-open": "◇", "square-open": "□", "triangle-up-open": "△", "x-open": "✕", star: "★" };
const KEY_STEPS = { ArrowUp: 1, ArrowDown: -1 };
const SCALES = [
  ["even", "even"],
  ["stretched", "ends stretched"],
];

export function slider({ sweep, chosen, picks }) {
  const stops = [...new Set([...sweep.stops, ...picks.map((pick) => pick.point.threshold)])].sort((a, b) => a - b);
  const place = stops.findIndex((stop) => stop >= chosen.threshold);
  const neighbour = (from, step) =>
    (step > 0 ? stops.find((stop) => stop > from) : stops.findLast((stop) => stop < from)) ?? from;
  const range = h("input", {
    type: "range",
    max: stops.length - 1,
    value: place < 0 ? stops.length - 1 : place,
    "aria-label": "Threshold",
    "aria-valuetext": chosen.threshold,
    oninput: ({ target }) => moveTo(stops[target.value]),
  });
  const enter = (box, threshold) => adjust({ threshold: (box.value = sweep.at(threshold).threshold) });
  const typed = (box) =>
    box.value.trim() && Number.isFinite(Number(box.value)) ? Number(box.value) : chosen.threshold;
  const box = h("input.exact", {
    type: "text",
    inputmode: stops[0] < 0 ? "text" : "decimal",
    style: `--length: ${Math.max(String(chosen.threshold).length, 6)}`,
    value: chosen.threshold,
    "aria-label": "Exact threshold",
    onchange: ({ target }) => enter(target, typed(target)),
    onkeydown: (event) => {
      if (!(event.key in KEY_STEPS)) return;
      event.preventDefault();
      enter(event.target, neighbour(typed(event.target), KEY_STEPS[event.key]));
    },
  });
  const stepper = (name, sign, step) =>
    h("button", { "aria-label": name, onclick: () => moveTo(neighbour(chosen.threshold, step)) }, sign);
  return h(
    "section.card.slider",
    h("h3", "Threshold"),
    stepper("Lower", "−", -1),
    box,
    stepper("Higher", "+", 1),
    range,
  );
}

export function jumps({ axis, chosen, picks }, broken) {
  const buttons = picks.map(({ name, symbol, point: { threshold } }) =>
    h(
      "button",
      { "aria-pressed": String(threshold === chosen.threshold), onclick: () => moveTo(threshold, choose) },
      h(`span.${symbol}`, { "aria-hidden": true }, PICK_SIGNS[symbol]),
      ` ${name} `,
      h("b", String(threshold)),
    ),
  );
  return h(
    "div.jumps",
    buttons,
    h("span", broken.length > 0 && badge("warning", `Breaks a constraint: ${broken.join(", ")}`)),
    picker("Axis", SCALES, axis.stretched ? "stretched" : "even", (scale) => choose({ scale })),
  );
}

/** A touch leaves the focus in the box, which is not overwritten while it has it. */
function moveTo(threshold, change = adjust) {
  document.querySelector(".exact:focus")?.blur();
  change({ threshold });
}
