// The figures of a sweep. `picks` are the points to mark, and `chosen` is the slider's.

import { band, chart, colour, line, marks, upright } from "chart.js";
import { NEGATIVES, POSITIVES, UNLABELLED, total } from "sweep.js";

const UNIT_AXIS = { range: [-0.02, 1.02], dtick: 0.2 };
const HISTOGRAM_BARS = 32;
const NOTABLE_UNLABELLED = 0.1; // as a share of all predictions
const BROKEN = { name: "breaks a constraint", legendgroup: "broken" };

export const RATIO_STYLES = {
  precision: { name: "Precision", dash: "dash" },
  recall: { name: "Recall", dash: "solid" },
  f1: { name: "F1", dash: "dot" },
};

export function ratiosChart(view) {
  const traces = Object.entries(RATIO_STYLES).map(([key, { name, dash }]) => byThreshold(view, name, key, key, dash));
  const dots = Object.keys(RATIO_STYLES).map((key) =>
    dot([view.axis.place(view.chosen.threshold)], [view.chosen[key]], key),
  );
  const picked = view.picks.map((pick) => pickMark(pick, view.axis.place(pick.point.threshold), pick.point.f1));
  const figure = { traces: [...traces, ...dots, ...picked], y: UNIT_AXIS, ...thresholdFrame(view) };
  return chart("Precision, recall and F1 by threshold", figure);
}

export function costChart(view) {
  const { sweep, axis, chosen, picks } = view;
  const traces = [
    byThreshold(view, "Cost", "cost", "cost", "solid"),
    dot([axis.place(chosen.threshold)], [chosen.cost], "cost"),
    ...picks.map((pick) => pickMark(pick, axis.place(pick.point.threshold), pick.point.cost)),
  ];
  // Flagging everything can cost so much that it would flatten the valley.
  const costs = sweep.points.map((point) => point.cost);
  const [least, most] = [Math.min(...costs), Math.max(...costs)];
  const cheaperEnd = Math.min(costs[0], costs.at(-1));
  const top = Math.max(
    least + 1.6 * (cheaperEnd - least),
    least + Math.max(Math.abs(least), (most - least) / 20),
    ...[chosen, ...picks.map((pick) => pick.point)].map((point) => point.cost),
  );
  const margin = (Math.min(top, most) - least) / 16 || 1;
  const y = { range: [least - margin, Math.min(top, most) + margin] };
  return chart("Cost by threshold", { traces, y, ...thresholdFrame(view) });
}

export function precisionRecallChart(view, note) {
  const { min_recall: leastRecall, min_precision: leastPrecision } = view.sweep.goal.constraints;
  const shapes = [
    leastRecall && band(0, leastRecall, "shade", { yref: "y" }),
    leastPrecision && band(leastRecall ?? 0, 1, "shade", { yref: "y", y1: leastPrecision }),
  ].filter(Boolean);
  const prevalence = view.sweep.points[0].precision;
  const traces = [randomBaseline([prevalence, prevalence]), ...pathWithMarks(view, "recall", "precision")];
  return chart("Precision–recall curve", { traces, shapes: namedOnce(shapes), ...PRECISION_RECALL_AXES }, note);
}

export function rocChart(view, note) {
  const traces = [randomBaseline([0, 1]), ...pathWithMarks(view, "falseAlarms", "recall")];
  return chart("ROC curve", { traces, ...ROC_AXES }, note);
}

export const PRECISION_RECALL_AXES = { x: { ...UNIT_AXIS, title: "recall" }, y: { ...UNIT_AXIS, title: "precision" } };
export const ROC_AXES = { x: { ...UNIT_AXIS, title: "false positive rate" }, y: { ...UNIT_AXIS, title: "recall" } };

/** One figure of a sweep against another. */
export function path(name, sweep, x, y, tint, dash) {
  const column = (key) => sweep.points.map((point) => point[key]);
  const hover = { text: sweep.edges.map(String), hovertemplate: "threshold %{text}<br>%{x:.3f}, %{y:.3f}" };
  return line(name, column(x), column(y), tint, { dash, ...hover });
}

export function randomBaseline(heights) {
  return line("random", [0, 1], heights, "faint", { dash: "dot", width: 1, hoverinfo: "skip" });
}

export function scoresChart({ sweep, axis, chosen }) {
  const [low, high] = axis.span;
  const cuts = Array.from({ length: HISTOGRAM_BARS + 1 }, (_, cut) => low + ((high - low) * cut) / HISTOGRAM_BARS);
  const notable = total(sweep.rows[UNLABELLED]) > NOTABLE_UNLABELLED * total(sweep.sizes);
  const classes = [
    [NEGATIVES, "negatives", "recall", "solid"],
    [POSITIVES, "positives", "precision", "dash"],
    [UNLABELLED, "unlabelled", "faint", "dot"],
  ];
  const traces = classes
    .filter(([kind]) => (kind === UNLABELLED ? notable : sweep.rows[kind].some(Boolean)))
    .map(([kind, name, tint, dash]) => {
      const shares = sharesBetween(cuts, sweep.edges.map(axis.place), sweep.rows[kind]);
      const fill = kind !== UNLABELLED && { fill: "tozeroy", fillcolor: `${colour(tint)}30` };
      return line(name, cuts, [...shares, shares.at(-1)], tint, {
        dash,
        shape: "hv",
        width: 1.5,
        hoverinfo: "name+y",
        ...fill,
      });
    });
  const y = { title: "share of the class", tickformat: "~%", hoverformat: ".1%", rangemode: "tozero" };
  return chart("Scores by class", {
    traces,
    x: axis.layout("score"),
    y,
    shapes: [upright(axis.place(chosen.threshold), "ink")],
  });
}

/** Each bin's rows are spread evenly over its width, so that bars do not beat against bins. */
function sharesBetween(cuts, places, rows) {
  const covered = (cut, bin) =>
    cut > places[bin] ? Math.min((cut - places[bin]) / (places[bin + 1] - places[bin]), 1) : 0;
  const below = cuts
    .slice(0, -1)
    .map((cut) => rows.reduce((sum, size, bin) => (size ? sum + size * covered(cut, bin) : sum), 0));
  return below.map((size, bar) => ((below[bar + 1] ?? total(rows)) - size) / total(rows));
}

function byThreshold({ sweep, axis }, name, key, tint, dash) {
  const hovertemplate = `%{y:${key === "cost" ? ",.0f" : ".3f"}} at %{text}`;
  const heights = sweep.points.map((point) => point[key]);
  return line(name, sweep.edges.map(axis.place), heights, tint, { dash, text: sweep.edges.map(String), hovertemplate });
}

function thresholdFrame({ sweep, axis, chosen }) {
  const bands = [];
  sweep.points.forEach(({ allowed, threshold }, edge) => {
    if (allowed) return;
    const before = sweep.points[edge - 1];
    if (!before || before.allowed)
      bands.push(band(before ? axis.place(before.threshold) : axis.span[0], null, "shade"));
    bands.at(-1).x1 = axis.place(threshold);
  });
  return { x: axis.layout("threshold"), shapes: [...namedOnce(bands), upright(axis.place(chosen.threshold), "ink")] };
}

function namedOnce(bands) {
  return bands.map((shape, index) => ({ ...shape, ...BROKEN, showlegend: index === 0 }));
}

function pathWithMarks({ sweep, chosen, picks }, x, y) {
  return [
    path("model", sweep, x, y, "recall"),
    dot([chosen[x]], [chosen[y]], "ink"),
    ...picks.map((pick) => pickMark(pick, pick.point[x], pick.point[y])),
  ];
}

function dot(x, y, tint) {
  return marks("chosen", x, y, "circle", tint, { size: 10, showlegend: false, hoverinfo: "skip" });
}

function pickMark({ name, symbol, point }, x, y) {
  const starred = symbol === "star";
  const hover = { text: [String(point.threshold)], hovertemplate: "threshold %{text}" };
  return marks(name, [x], [y], symbol, starred ? "star" : "ink", {
    size: starred ? 15 : 12,
    showlegend: false,
    ...hover,
  });
}
