// One window's trade-off: a slider, and all that moves with it.

import { ScoreAxis } from "axis.js";
import { address, adjust, choose, chosenNumber } from "address.js";
import { RATIO_STYLES, costChart, precisionRecallChart, ratiosChart, rocChart, scoresChart } from "curves.js";
import { h } from "dom.js";
import { WHY_UNKNOWN, empty, knownCount, notice, whyWithheld } from "elements.js";
import { count, money, percent, ratio } from "format.js";
import { jumps, slider } from "slider.js";
import { OUTCOMES, Sweep, UNLABELLED, total } from "sweep.js";

const OUTCOME_NAMES = { tp: "True positive", fp: "False positive", fn: "False negative", tn: "True negative" };

export function tradeOff(series, held) {
  const sweep = new Sweep(held, triedGoal(series.goal), series.least_affordable, series.untried);
  if (!sweep.sizes.some(Boolean))
    return empty("No predictions in this window", "Try the recent view, or a longer window.");
  const known = !(held.basis in WHY_UNKNOWN);
  const picks = picksOf(sweep, series, known);
  const chosen = sweep.at(chosenNumber("threshold") ?? picks[0]?.point.threshold ?? sweep.stops[0]);
  const marked = [series.current, series.recommended].filter(Number.isFinite);
  const view = { sweep, chosen, picks, axis: new ScoreAxis(sweep, series.range, address().scale, marked) };
  return [
    h("div", caveat(held, sweep)),
    slider(view),
    jumps(view, known ? chosen.broken.map((name) => `${name} ${series.goal.constraints[name]}`) : []),
    h("div.panels", bars(chosen, known), matrix(chosen, sweep, held), costs(view, known, held)),
    h("div.charts", known && sweep.hasBothClasses && curves(view, held), scoresChart(view)),
  ];
}

/** With any cost weights that the reader is trying. */
function triedGoal(goal) {
  if (OUTCOMES.every((name) => chosenNumber(name) === null)) return goal;
  const prices = OUTCOMES.map((name) => [name, chosenNumber(name) ?? goal.costs?.[name] ?? 0]);
  return { ...goal, objective: "cost", costs: { ...goal.costs, ...Object.fromEntries(prices) } };
}

function picksOf(sweep, { current, recommended, nearest_miss: nearestMiss }, known) {
  const { objective } = sweep.goal;
  const [best, bestF1] = known && sweep.hasBothClasses ? [sweep.best, sweep.bestF1] : [];
  const bestName = objective === "cost" ? "least cost" : objective === "f1" ? "best allowed F1" : `best ${objective}`;
  return [
    { name: "current", symbol: "diamond-open", point: current != null && sweep.at(current) },
    {
      name: "recommended",
      symbol: "square-open",
      point: (recommended ?? current) !== current && sweep.at(recommended),
    },
    { name: bestName, symbol: "triangle-up-open", point: (objective !== "f1" || best !== bestF1) && best },
    { name: "nearest miss", symbol: "x-open", point: nearestMiss != null && sweep.at(nearestMiss) },
    { name: "best F1", symbol: "star", point: bestF1 },
  ].filter((pick) => pick.point);
}

function caveat(held, sweep) {
  const { basis } = held;
  if (basis === "selective") return notice("warning", "The ratios are not known.", whyWithheld([held]));
  if (basis === "too_early") return notice("quiet", "Too early for ratios.", whyWithheld([held]));
  if (!sweep.hasBothClasses) return notice("quiet", "No curves.", "They need both positive and negative labels.");
  return (
    basis === "corrected" && notice("quiet", "Estimated.", "Ratios and cost allow for the labels that have not come.")
  );
}

function bars(chosen, known) {
  const bar = (key, name, value, format) =>
    h(
      `div.bar.${key}`,
      h("span", name),
      h("span.fill", { style: `--value: ${value || 0}` }),
      figure(key, format(value)),
    );
  return h(
    "section.card",
    h("h3", "At this threshold"),
    Object.entries(RATIO_STYLES).map(([key, { name }]) => bar(key, name, known ? chosen[key] : NaN, ratio)),
    bar("flag_rate", "Flag rate", chosen.flagRate, percent),
  );
}

function matrix({ counts }, sweep, held) {
  const shown = (name) => (name === "tp" ? count(counts.tp) : knownCount(held, counts[name]));
  const cell = (name) => h(`td.${name}`, figure(name, shown(name)), h("small", OUTCOME_NAMES[name].toLowerCase()));
  const unlabelled = total(sweep.rows[UNLABELLED]);
  const notes = [
    unlabelled > 0 && `${count(unlabelled)} more have no label.`,
    sweep.weighted && "Counts are not weighted.",
  ];
  return h(
    "section.card",
    h(
      "table.matrix",
      h(
        "tr",
        h("td", h("h3", "Outcomes")),
        ["flagged", "not flagged"].map((side) => h("th", { scope: "col" }, side)),
      ),
      h("tr", h("th", { scope: "row" }, "positive"), cell("tp"), cell("fn")),
      h("tr", h("th", { scope: "row" }, "negative"), cell("fp"), cell("tn")),
    ),
    h("p.note", notes.filter(Boolean).join(" ")),
  );
}

function costs({ sweep: { goal }, chosen }, known, { no_cost: noCost }) {
  const price = (name) => {
    const oninput = ({ target }) => adjust({ [name]: target.value || null });
    const input = h("input", { type: "number", step: "any", value: goal.costs?.[name] ?? 0, oninput });
    return h("label.field", h("span", OUTCOME_NAMES[name]), input);
  };
  const tried = OUTCOMES.some((name) => chosenNumber(name) !== null);
  const reset = () => choose(Object.fromEntries(OUTCOMES.map((name) => [name, null])));
  return h(
    "section.card",
    h("div.total", h("h3", "Cost"), figure("cost", money(known ? chosen.cost : NaN))),
    h("div.prices", ["tp", "fn", "fp", "tn"].map(price)),
    h(
      "p.note",
      noCost ? `No cost: ${noCost}. ` : goal.costs?.per_amount && "Plus the costs per amount. ",
      tried
        ? ["These weights are only tried here. ", h("button", { onclick: reset }, "Reset")]
        : "The cost of one outcome of each kind. Try others.",
    ),
  );
}

function curves(view, held) {
  return [
    ratiosChart(view),
    view.sweep.hasCost && costChart(view),
    precisionRecallChart(view, `Average precision ${ratio(held.average_precision)}`),
    rocChart(view, `Area under the curve ${ratio(held.roc_auc)}`),
  ];
}

function figure(name, text) {
  return h("output", { name, "aria-live": "off" }, text);
}
