// How soon labels come, and for how many predictions.

import { chart, line, upright } from "chart.js";
import { h } from "dom.js";
import { empty, notice, stats, table } from "elements.js";
import { count, duration, moment, percent } from "format.js";
import { seriesPicker } from "selection.js";
import { load } from "source.js";
import { periodLine, timeFrame } from "timeline.js";

const DELAY_TICKS = [1, 10, 60, 600, 3600, 6 * 3600, ...[1, 3, 7, 30, 90, 365].map((days) => days * 86400)];

export async function labelsView(overview, series) {
  const [labels, timeline] = await Promise.all([load(`labels/${series.id}`), load(`timeline/${series.id}`)]);
  const { report, horizon, newest, missing_labels: missing } = labels;
  const columns = {
    Label: (row) => kindName(row.label === "positive", row.flagged),
    Labels: (row) => count(row.labels),
    "Half within": (row) => duration(row.seconds["0.5"]),
    "90% within": (row) => duration(row.seconds["0.9"]),
    "99% within": (row) => duration(row.seconds["0.99"]),
  };
  const outage = timeline.outages.find(({ until }) => until === null);
  return [
    h("div.controls", seriesPicker(overview, series)),
    outage && notice("bad", "Labels have stopped or thinned", `since ${moment(outage.since)} UTC.`),
    h(
      "section.card",
      stats({
        [`Last ${newest.window} with a label`]: percent(newest.labelled),
        "Last label by (UTC)": labels.last_label ? moment(labels.last_label) : "–",
        "Flagged with a label, settled": percent(report.flagged_coverage),
        "Unflagged with a label, settled": percent(report.unflagged_coverage),
        Horizon: duration(horizon),
        "A missing label is": missing === "at_random" ? "random" : missing,
      }),
    ),
    h(
      "div.charts",
      labels.arrivals.length
        ? delayChart(labels)
        : empty("No delays yet", "They are learned from settled predictions' labels."),
      timeline.periods.length > 0 && coverageChart(timeline, missing),
    ),
    report.delays.length > 0 && table(`Delay in the settled ${series.settled.window} window`, columns, report.delays),
  ];
}

function delayChart({ seconds, arrivals, horizon }) {
  const place = (delay) => Math.log10(Math.max(delay, seconds[1]));
  const hover = { text: seconds.map(duration), hovertemplate: "%{y:.1%} within %{text}" };
  const traces = arrivals.map(({ positive, flagged, shares }) =>
    line(kindName(positive, flagged), seconds.map(place), shares, positive ? "precision" : "recall", {
      dash: positive ? (flagged ? "solid" : "dash") : flagged ? "dashdot" : "dot",
      ...hover,
    }),
  );
  const reaching = (share) => arrivals.map(({ shares }) => place(seconds[shares.findIndex((each) => each >= share)]));
  const range = [Math.min(...reaching(0.01)) - 0.2, Math.max(...reaching(1), place(horizon)) + 0.2];
  const x = { title: "delay", range, tickvals: DELAY_TICKS.map(Math.log10), ticktext: DELAY_TICKS.map(duration) };
  const shapes = [{ ...upright(place(horizon), "ink"), name: "horizon", showlegend: true }];
  return chart("Share of labels that have come", {
    traces,
    x,
    y: { tickformat: ".0%", range: [0, 1.03] },
    shapes,
    height: 320,
  });
}

function coverageChart(timeline, missing) {
  const share = ({ predictions, unlabelled }) => 1 - unlabelled / predictions;
  const traces = [periodLine("labelled", timeline.periods, share, "f1")];
  const y = { tickformat: ".0%", hoverformat: ".1%", range: [0, 1.03] };
  const note = missing === "negative" && "The rest count as negatives once they settle.";
  return chart("Share of predictions that have a label", { traces, y, height: 320, ...timeFrame(timeline) }, note);
}

function kindName(positive, flagged) {
  return `${positive ? "positive" : "negative"}, ${flagged ? "flagged" : "not flagged"}`;
}
