// One version over time, and in a replay, its backtest.

import { backtestTable } from "backtest.js";
import { band, chart, colour, line, literal, marks, upright } from "chart.js";
import { RATIO_STYLES } from "curves.js";
import { h } from "dom.js";
import { empty, whyWithheld } from "elements.js";
import { alertName, eventTable } from "events.js";
import { moment, timeSpan } from "format.js";
import { seriesPicker } from "selection.js";
import { load } from "source.js";

const MOST_UPRIGHTS = 12;
const ENOUGH_PREDICTIONS = 100;

export async function timeView(overview, series) {
  const timeline = await load(`timeline/${series.id}`);
  const note =
    "Bands are 95% intervals. Each prediction counts at the threshold that was in force when it was made. " +
    "Unsettled ones are estimated from the labels so far, and the newest are pooled until enough have come.";
  return [
    h("div.controls", seriesPicker(overview, series)),
    series.backtest && backtestTable(series.backtest),
    ratiosOverTime(timeline, note),
    timeline.periods.length > 0 && h("div.charts", thresholdChart(timeline), flagRateChart(timeline)),
    eventTable(timeline),
  ];
}

/** Without the distant past, which would leave an incident no room. */
export function lately(timeline) {
  const late = ({ start }) => start >= timeline.merged_to;
  return { ...timeline, periods: timeline.periods.filter(late), ratios: timeline.ratios.filter(late) };
}

export function ratiosOverTime(timeline, note) {
  const { ratios: periods, changes, alerts, constraints } = timeline;
  if (periods.every(({ figures }) => figures.precision === null && figures.recall === null)) {
    return empty("No precision or recall over time", whyWithheld(periods) || "They appear once enough labels are in.");
  }
  const shown = ({ at }) => at >= periods[0].start;
  const moves = changes.filter(({ before, threshold }) => (before ?? threshold) !== threshold).filter(shown);
  const flags = (name, events, height, symbol, tint, describe) => {
    const hover = { text: events.map(describe).map(literal), hovertemplate: "%{text}<extra></extra>" };
    return marks(
      name,
      events.map(({ at }) => moment(at)),
      events.map(() => height),
      symbol,
      tint,
      { size: 10, ...hover },
    );
  };
  const traces = [
    ...["precision", "recall"].flatMap((key) => ratioTraces(periods, key)),
    flags("threshold moved", moves, 1.07, "diamond", "ink", (move) => `threshold ${move.threshold}`),
    flags("alert", alerts.filter(shown), 1.15, "triangle-up", "bad", alertName),
  ].filter((trace) => trace.x.length);
  const frame = timeFrame(timeline);
  const floors = ["precision", "recall"].filter((key) => constraints[`min_${key}`] !== null);
  traces.push(
    ...floors.map((key) =>
      line(`least ${key}`, frame.x.range, Array(2).fill(constraints[`min_${key}`]), key, {
        width: 1,
        dash: "longdash",
      }),
    ),
  );
  if (moves.length <= MOST_UPRIGHTS)
    frame.shapes.push(...moves.map(({ at }) => ({ ...upright(moment(at), "rule"), layer: "below" })));
  const y = { range: [0, 1.2], tickvals: [0, 0.2, 0.4, 0.6, 0.8, 1] };
  const gaps = whyWithheld(periods);
  const notes = [note, gaps && `Some periods have no ratios. ${gaps}`].filter(Boolean).join(" ");
  return chart("Precision and recall over time", { traces, y, height: 330, ...frame }, notes || null);
}

/** The axis of time, with the unsettled stretch, outages of labels and excluded times set apart. */
export function timeFrame({ periods, changes, alerts, outages, excluded, settled_to: settledTo }) {
  const start = periods[0].start;
  const end = Math.max(periods.at(-1).end, ...[...changes, ...alerts].map(({ at }) => at));
  const bands = (name, tint, spans) =>
    spans
      .map(({ since, until }) => [Math.max(since, start), Math.min(until ?? end, end)])
      .filter(([from, to]) => from < to)
      .map(([from, to], index) => band(moment(from), moment(to), tint, { name, showlegend: index === 0 }));
  const shapes = [
    ...bands("unsettled", "unsettled", [{ since: settledTo }]),
    ...bands("labels stopped", "shade", outages),
    ...bands("excluded", "excluded", excluded),
  ];
  return { x: { type: "date", range: [moment(start), moment(end)] }, shapes };
}

/** One figure of each period. The line breaks where nothing was predicted. */
export function periodLine(name, periods, figure, tint, more) {
  const spaced = periods.flatMap((period, index) =>
    index && periods[index - 1].end < period.start ? [null, period] : [period],
  );
  const column = (cell) => spaced.map((period) => period && cell(period));
  const points = { mode: "lines+markers", marker: { size: 4 }, text: column(timeSpan) };
  return line(name, column(middle), column(figure), tint, { ...points, ...more });
}

function middle({ start, end }) {
  return moment((start + end) / 2);
}

function ratioTraces(periods, key) {
  const { name } = RATIO_STYLES[key];
  const runs = []; // of adjoining periods that have an interval, so that no band bridges what is unknown
  for (const period of periods.filter(({ figures }) => figures.intervals[key])) {
    if (runs.at(-1)?.at(-1).end === period.start) runs.at(-1).push(period);
    else runs.push([period]);
  }
  const bound = (run, end, more) => {
    const unseen = { mode: "lines", width: 0, showlegend: false, hoverinfo: "skip", text: null };
    return periodLine(name, run, ({ figures }) => figures.intervals[key][end], key, { ...unseen, ...more });
  };
  const stretch = (part, dash, open) => {
    const marker = { symbol: `${key === "recall" ? "circle" : "square"}${open}`, size: 5 };
    return periodLine(name, part, ({ figures }) => figures[key], key, {
      dash,
      marker,
      hovertemplate: "%{y:.3f}, %{text}",
    });
  };
  const settled = periods.filter((period) => period.settled);
  return [
    ...runs.flatMap((run) => [bound(run, 0), bound(run, 1, { fill: "tonexty", fillcolor: `${colour(key)}2b` })]),
    stretch(settled, "solid", ""),
    { ...stretch(periods.slice(settled.length), "dot", "-open"), showlegend: !settled.length },
  ];
}

function thresholdChart(timeline) {
  const frame = timeFrame(timeline);
  const times = [...timeline.changes.map(({ at }) => moment(at)), frame.x.range[1]];
  const steps = (name, key, tint, dash) => {
    const values = timeline.changes.map((change) => change[key]);
    return line(name, times, [...values, values.at(-1)], tint, { dash, shape: "hv" });
  };
  const traces = [steps("in force", "threshold", "ink"), steps("recommended", "recommended", "cost", "dot")];
  return chart("Threshold", { traces, y: { rangemode: "tozero" }, height: 220, ...frame });
}

/** A sliver of a period, as at the edge of a pause, would plunge or soar by chance. */
function flagRateChart(timeline) {
  const sizes = timeline.periods.map(({ predictions }) => predictions).sort((one, other) => one - other);
  const least = Math.min(ENOUGH_PREDICTIONS, sizes[sizes.length >> 1] / 4);
  const telling = timeline.periods.filter(({ predictions }) => predictions >= least);
  const traces = [periodLine("flag rate", telling, ({ figures }) => figures.flag_rate, "f1")];
  const y = { rangemode: "tozero", tickformat: "~%", hoverformat: ".2%" };
  return chart("Flag rate", { traces, y, height: 220, ...timeFrame(timeline) });
}
