// Every model and version at a glance, those that need attention first.

import { address, choose, href, naming } from "address.js";
import { alertList, alertsOf, strayAlerts } from "alerts.js";
import { h } from "dom.js";
import { WHY_UNKNOWN, badge, empty, gauge, notice, stats } from "elements.js";
import { count, moment, sentence, seriesName, words } from "format.js";
import { load } from "source.js";
import { ratiosOverTime } from "timeline.js";

const MOST_CARDS = 20;
const MOST_WITH_CHARTS = 4;
const TONES = ["bad", "warning", "quiet", "good"];

export async function overviewView(overview) {
  const judged = overview.series
    .map((series) => ({ series, alerts: alertsOf(overview, series) }))
    .map((each) => ({ ...each, ...health(each) }));
  judged.sort((one, other) => TONES.indexOf(one.tone) - TONES.indexOf(other.tone));
  const shown = address().all ? judged : judged.slice(0, MOST_CARDS);
  const charted = judged.length <= MOST_WITH_CHARTS;
  const timelines = charted ? await Promise.all(shown.map(({ series }) => load(`timeline/${series.id}`))) : [];
  return [
    alertList(strayAlerts(overview)),
    !judged.length && empty("No window holds a prediction", "None has come yet, or all are older than the windows."),
    charted
      ? shown.map((each, index) => [
          h("div.pair", card(each), ratiosOverTime(timelines[index])),
          alertList(each.alerts),
        ])
      : h(
          "div.cards",
          shown.map((each) => card(each, alertList(each.alerts))),
        ),
    shown.length < judged.length && h("button", { onclick: () => choose({ all: 1 }) }, `Show all ${judged.length}`),
    intake(overview.input),
  ];
}

function intake({ rejected, gaps, ...counts }) {
  const tallies = [
    ...Object.entries(counts).map(([name, size]) => [words(name), size]),
    ...Object.entries(rejected).map(([reason, size]) => [`rejected as ${reason}`, size]),
  ];
  const read = tallies.filter(([, size]) => size).map(([name, size]) => `${count(size)} ${name}`);
  return [
    gaps.map(({ topic, start, end }) =>
      notice("warning", "Input was lost.", `${topic} has a gap from ${moment(start)} to ${moment(end)}.`),
    ),
    h("p.note", `Read so far: ${read.join(", ") || "nothing"}.`),
  ];
}

function health({ series: { recommendation: advice, settled }, alerts }) {
  if (alerts.length) return { tone: "bad", verdict: "Alerting" };
  if (!advice || !settled.predictions) return { tone: "quiet", verdict: "Warming up" };
  if (advice.hold) return { tone: "warning", verdict: "On hold" };
  return advice.status === "update"
    ? { tone: "warning", verdict: "Change advised" }
    : { tone: "good", verdict: "Healthy" };
}

function card({ series, tone, verdict }, footer) {
  const { recommendation: advice, settled, recent } = series;
  const row = (figures) =>
    h(
      "tr",
      h("th", { scope: "row" }, `${figures.window} ${figures.view}`),
      figures.basis in WHY_UNKNOWN || !figures.predictions
        ? h("td.note", { colspan: 2 }, figures.predictions ? WHY_UNKNOWN[figures.basis] : "no predictions")
        : ["precision", "recall"].map((key) => h("td", gauge(figures, key))),
    );
  return h(
    "article.card.version",
    h(
      "header",
      h("h2", h("a", { href: href({ page: "explorer", ...naming(series) }) }, seriesName(series))),
      badge(tone, verdict),
    ),
    stats({
      "In force": series.threshold,
      Recommended: advice?.threshold ?? "–",
      Mode: series.mode,
      Objective: series.objective,
    }),
    h(
      "table",
      h(
        "tr",
        h("td"),
        ["Precision", "Recall"].map((name) => h("th", { scope: "col" }, name)),
      ),
      row(recent),
      row(settled),
    ),
    advice &&
      (advice.hold
        ? notice("warning", "The threshold is held.", sentence(advice.reason))
        : h("p", sentence(advice.reason))),
    footer,
  );
}
