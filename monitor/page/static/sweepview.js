// One sweep of a file: its verdict, before and after side by side, and the explorer.

import { h } from "dom.js";
import { knownCount, notice, table } from "elements.js";
import { count, money, percent, ratio } from "format.js";
import { load } from "source.js";
import { brokenLimits } from "sweep.js";
import { tradeOff } from "tradeoff.js";

export async function sweepView(result) {
  const series = await load("series");
  const rows = ["positives", "negatives", "unlabelled"].map((name) => `${count(result[name])} ${name}`);
  const rejected = Object.entries(result.rejected).map(([reason, size]) => `${count(size)} ${reason}`);
  return [
    h("div.lead", h("h2", result.title), h("p", result.verdict), h("p.note", `${rows.join(", ")}.`)),
    rejected.length > 0 && notice("warning", "Some rows were rejected:", `${rejected.join(", ")}.`),
    sideBySide(result, series.goal.constraints),
    tradeOff(series, series.windows[0]),
  ];
}

function sideBySide(result, limits) {
  const named = Object.entries({ Current: result.current, Best: result.best, "Nearest miss": result.nearest_miss });
  const points = named.filter(([, point]) => point);
  const withInterval = (key) => (point) => [
    ratio(point[key]),
    point.intervals[key] && h("small.interval", point.intervals[key].map(ratio).join(" to ")),
  ];
  const limit = (name) => (point) => {
    const broken = brokenLimits({ ...point, flagRate: point.flag_rate }, limits).includes(name);
    const value = point[name.replace(/^m(in|ax)_/, "")]?.toPrecision(5) ?? "undefined";
    return broken ? [h("b.broken", "▲ broken"), h("small.interval", value)] : "✓ met";
  };
  const limited = Object.entries(limits).filter(([, value]) => value !== null && result.basis !== "selective");
  const figures = Object.entries({
    Threshold: (point) => h("b", String(point.threshold)),
    ...Object.fromEntries(limited.map(([name, value]) => [`${name} ${value}`, limit(name)])),
    Cost: points.some(([, point]) => point.cost !== null) && ((point) => money(point.cost)),
    Precision: withInterval("precision"),
    Recall: withInterval("recall"),
    F1: withInterval("f1"),
    "Flag rate": (point) => percent(point.flag_rate),
    Missed: (point) => knownCount(result, point.fn),
    "False alarms": (point) => knownCount(result, point.fp),
  }).filter(([, cell]) => cell);
  const columns = Object.fromEntries([
    ["Figure", ([name]) => name],
    ...points.map(([heading, point]) => [heading, ([, cell]) => cell(point)]),
  ]);
  const title = points.length > 1 ? "Side by side" : "Figures";
  return points.length > 0 && h("div.comparison", table(title, columns, figures, "Ranges are 95% intervals."));
}
