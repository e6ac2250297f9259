// One version over time, and in a replay, its backtest.

import { band, chart, colour, line, literal, marks, upright } from "chart.js";
import { RATIO_STYLES } from "curves.js";
import { h } from "dom.js";
import { RATIO_COLUMNS, empty, knownCount, table, whyWithheld } from "elements.js";
import { count, moment, money, percent, ratio, segmentName, sentence, words } from "format.js";
import { seriesPicker } from "selection.js";
import { load } from "source.js";

const MOST_EVENTS_LISTED = 300;
const MOST_UPRIGHTS = 12;

export async function timeView(overview, series) {
  const timeline = await load(`timeline/${series.id}`);
  const note =
    "Bands are 95% intervals. Settled predictions count at the threshold that was in force when they were made. " +
    "Unsettled ones are estimated from the labels so far, at the threshold now in force.";
  return [
    h("div.controls", seriesPicker(overview, series)),
    ratiosOverTime(timeline, note),
    timeline.periods.length > 0 && h("div.charts", thresholdChart(timeline), flagRateChart(timeline)),
    timeline.backtest && backtestTable(timeline.backtest),
    eventTable(timeline),
  ];
}

export function ratiosOverTime(timeline, note) {
  const { periods, changes, alerts, constraints } = timeline;
  if (periods.every(({ figures }) => figures.precision === null && figures.recall === null)) {
    return empty("No precision or recall over time", whyWithheld(periods) || "They appear once enough labels are in.");
  }
  const moves = changes.filter((change, index) => index && change.threshold !== changes[index - 1].threshold);
  const fired = alerts.filter((alert) => alert.state === "firing");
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
    flags("alert", fired, 1.15, "triangle-up", "bad", alertName),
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

/** The axis of time, with the unsettled stretch set apart. */
export function timeFrame({ periods, changes, alerts, settled_to: settledTo }) {
  const [start, end] = [
    periods[0].start,
    Math.max(periods.at(-1).end, changes.at(-1)?.at ?? 0, alerts.at(-1)?.at ?? 0),
  ];
  const unsettled = band(moment(Math.max(settledTo, start)), moment(end), "unsettled", {
    name: "unsettled",
    showlegend: true,
  });
  return { x: { type: "date", range: [moment(start), moment(end)] }, shapes: settledTo < end ? [unsettled] : [] };
}

export function middle({ start, end }) {
  return moment((start + end) / 2);
}

function ratioTraces(periods, key) {
  const { name } = RATIO_STYLES[key];
  const runs = [[]]; // of periods that have an interval, so that no band bridges one whose ratio is unknown
  for (const period of periods) {
    if (period.figures.intervals[key]) runs.at(-1).push(period);
    else runs.push([]);
  }
  const bound = (known, end, more) =>
    line(
      name,
      known.map(middle),
      known.map(({ figures }) => figures.intervals[key][end]),
      key,
      { width: 0, showlegend: false, hoverinfo: "skip", ...more },
    );
  const stretch = (part, dash, open) => {
    const symbol = `${key === "recall" ? "circle" : "square"}${open}`;
    const points = { mode: "lines+markers", marker: { symbol, size: 5 }, hovertemplate: "%{y:.3f}, %{x}" };
    return line(
      name,
      part.map(middle),
      part.map(({ figures }) => figures[key]),
      key,
      { dash, ...points },
    );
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

function flagRateChart(timeline) {
  const rates = timeline.periods.map(({ figures }) => figures.flag_rate);
  const traces = [line("flag rate", timeline.periods.map(middle), rates, "f1")];
  const y = { rangemode: "tozero", tickformat: "~%", hoverformat: ".2%" };
  return chart("Flag rate", { traces, y, height: 220, ...timeFrame(timeline) });
}

function backtestTable({ followed, fixed, hindsight, objective, predictions, changes, basis, doubt }) {
  const rows = [
    { ...followed, name: "As recommended" },
    { ...fixed, name: `Fixed at ${fixed.threshold}` },
    hindsight && { ...hindsight, name: `Best in hindsight, ${hindsight.threshold}` },
  ];
  const columns = {
    Threshold: (row) => row.name,
    ...RATIO_COLUMNS,
    [objective === "cost" ? "Cost" : `Objective (${objective})`]: (row) =>
      (objective === "cost" ? money : ratio)(row.value),
    "Flag rate": (row) => percent(row.flag_rate),
    Missed: (row) => knownCount({ basis }, row.fn),
    "False alarms": (row) => knownCount({ basis }, row.fp),
  };
  const note = `Over ${count(predictions)} predictions. Changes of the recommendation: ${count(changes)}.`;
  const withheld = whyWithheld([{ basis, doubt }]);
  const why = withheld ? ` No ratios or costs. ${withheld}` : doubt ? ` No costs: ${doubt}.` : "";
  return table("Backtest", columns, rows.filter(Boolean), note + why);
}

function eventTable({ changes, alerts }) {
  const events = [
    ...changes.slice(1).map(({ at, threshold, recommended }, index) => {
      const before = changes[index];
      const moved = threshold !== before.threshold;
      return {
        at,
        text: moved ? `Threshold moved from ${before.threshold} to ${threshold}.` : `Recommended ${recommended}.`,
      };
    }),
    ...alerts.map((alert) => ({
      at: alert.at,
      text:
        alert.state === "firing"
          ? `▲ Alert: ${alertName(alert)}. ${sentence(alert.summary)}`
          : `✓ Resolved: ${alertName(alert)}.`,
    })),
  ].sort((one, other) => other.at - one.at);
  const columns = { "Time (UTC)": (event) => moment(event.at), Event: (event) => h("span.prose", event.text) };
  const cut = events.length > MOST_EVENTS_LISTED && `The latest ${MOST_EVENTS_LISTED} of ${events.length}.`;
  return events.length > 0 && table("Changes and alerts", columns, events.slice(0, MOST_EVENTS_LISTED), cut);
}

function alertName(alert) {
  return [words(alert.name), segmentName(alert)].filter(Boolean).join(", ");
}
