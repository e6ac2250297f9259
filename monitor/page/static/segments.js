// One version's segments, worst first.

import { address, choose, href, naming, sameChoices } from "address.js";
import { RATIO_STYLES } from "curves.js";
import { h } from "dom.js";
import { RATIO_COLUMNS, badge, empty, knownCount, notice, picker, table, whyWithheld } from "elements.js";
import { count, microseconds, moment, money, percent, segmentName, words } from "format.js";
import { alertsOf } from "health.js";
import { noSuchWindow, selectedWindow, seriesPicker, windowPickers } from "selection.js";
import { load } from "source.js";

const MOST_SEGMENTS = 100;
export const MEAN_COST = "Cost per 1,000";

export async function segmentsView(overview, series) {
  const key = Object.hasOwn(RATIO_STYLES, address().by) ? address().by : "recall";
  const measures = Object.entries(RATIO_STYLES).map(([each, { name }]) => [each, name]);
  const order = picker("Worst by", measures, key, (by) => choose({ by }));
  const controls = h("div.controls", seriesPicker(overview, series), order, windowPickers(series));
  if (selectedWindow(series) < 0) return [controls, noSuchWindow(series)];
  const segments = await load(`segments/${series.id}/${selectedWindow(series)}`);
  if (!segments.length) {
    return [
      controls,
      empty("No segments", "List fields under the model's `segments` to watch each of their values apart."),
    ];
  }

  const atBest = (segment) => segment.intervals[key]?.[1] ?? 2;
  const ranked = segments.toSorted((one, other) => atBest(one) - atBest(other) || other.predictions - one.predictions);
  const shown = address().all ? ranked : ranked.slice(0, MOST_SEGMENTS);
  const alerts = alertsOf(overview, series);
  const firing = (segment) => alerts.filter((alert) => sameChoices(naming(alert), naming(segment), ["field", "value"]));
  const columns = {
    Segment: (row) => [
      explorerLink(row, segmentName(row)),
      firing(row).map((alert) => badge("bad", words(alert.name))),
    ],
    [RATIO_STYLES[key].name]: null, // keeps the first place for the figure that ranks them
    ...windowColumns(segments),
    Threshold: series.own_thresholds > 0 && ((row) => (row.segment[series.thresholds_by] ? String(row.threshold) : "")),
  };
  const title = `Segments at ${series.own_thresholds ? "each row's threshold" : `threshold ${series.counted_at}`}`;
  const note = "Ranked by the upper end of the 95% interval, so that a small segment does not lead by chance.";
  return [
    controls,
    withheldNotice(segments),
    movedNotice(series, segments[0]),
    table(title, columns, shown, note),
    shown.length < ranked.length && h("button", { onclick: () => choose({ all: 1 }) }, `Show all ${ranked.length}`),
  ];
}

function movedNotice({ move, counted_at: threshold }, { start }) {
  const caveat = `Predictions before that count here as if ${threshold} had been in force.`;
  const moved = move?.at > microseconds(start);
  return h("div", moved && notice("quiet", `The threshold was ${move.before} until ${moment(move.at)} UTC.`, caveat));
}

/** For rows that are each one series' window. */
export function windowColumns(rows) {
  return {
    ...RATIO_COLUMNS,
    "Flag rate": (row) => percent(row.flag_rate),
    [MEAN_COST]: rows.some((row) => row.mean_cost !== null) && ((row) => money(1000 * (row.mean_cost ?? NaN))),
    Positives: (row) => knownCount(row, row.tp + row.fn),
    Predictions: (row) => count(row.predictions),
  };
}

export function withheldNotice(rows) {
  const why = whyWithheld(rows);
  return h("div", why !== "" && notice("quiet", "Some ratios are not known.", why));
}

export function explorerLink(row, text) {
  const window = row.view === "latest" ? null : row.window;
  return h("a", { href: href({ page: "explorer", ...naming(row), window, view: row.view }) }, text);
}
