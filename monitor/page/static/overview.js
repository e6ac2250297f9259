// Every model and version at a glance: what is wrong first, then what to do about it, then the figures.

import { address, choose, href, naming, sameChoices } from "address.js";
import { advice } from "advice.js";
import { alertGroups, alertList } from "alerts.js";
import { backtestSentence } from "backtest.js";
import { h } from "dom.js";
import { WHY_UNKNOWN, badge, empty, gauge, notice, stats, warningList } from "elements.js";
import { count, microseconds, moment, seriesName, timeSpan, words } from "format.js";
import { strayAlerts, worstFirst } from "health.js";
import { dates } from "selection.js";
import { load } from "source.js";
import { lately, ratiosOverTime } from "timeline.js";

const MOST_CARDS = 20;
const MOST_WITH_CHARTS = 4;

export async function overviewView(overview) {
  const linked = ({ series, alerts }) => alerts.length > 0 && sameChoices(naming(series), address(), ["model"]);
  const judged = worstFirst(overview).sort((one, other) => linked(other) - linked(one)); // as from a notification
  const shown = address().all ? judged : judged.slice(0, MOST_CARDS);
  const alerting = shown.filter(({ alerts }) => alerts.length);
  const listed = (some) => cards(overview, some, judged.length <= MOST_WITH_CHARTS);
  const [first, rest] = await Promise.all([listed(alerting), listed(shown.slice(alerting.length))]);
  return [
    alertList("Alerts of models with no predictions", alertGroups(strayAlerts(overview))),
    first,
    warningList(overview.warnings),
    overview.input.gaps.map(({ topic, start, end }) =>
      notice("warning", "Input was lost.", `${topic} has a gap from ${moment(start)} to ${moment(end)}.`),
    ),
    !judged.length && empty("No window holds a prediction", "None has come yet, or all are older than the windows."),
    rest,
    shown.length < judged.length && h("button", { onclick: () => choose({ all: 1 }) }, `Show all ${judged.length}`),
    h("div.cards", overview.retired.map(retiredCard)),
    intake(overview.input),
  ];
}

async function cards(overview, judged, charted) {
  const lesserAlerts = ({ series, alerts }) => alertList("Other alerts", alertGroups(alerts).slice(1), series);
  if (!charted) {
    return h(
      "div.cards",
      judged.map((each) => card(overview, each, lesserAlerts(each))),
    );
  }
  const timelines = await Promise.all(judged.map(({ series }) => load(`timeline/${series.id}`)));
  const charts = timelines.map((timeline) => ratiosOverTime(overview.kind === "live" ? lately(timeline) : timeline));
  return judged.map((each, index) =>
    h("div.pair", card(overview, each), h("div.stack", charts[index], lesserAlerts(each))),
  );
}

function card(overview, { series, alerts, tone, verdict }, footer) {
  const { latest, settled } = series;
  const row = (name, figures) =>
    h(
      "tr",
      h("th", { scope: "row" }, name),
      figures.basis in WHY_UNKNOWN || !figures.predictions
        ? h("td.note", { colspan: 2 }, figures.predictions ? WHY_UNKNOWN[figures.basis] : "no predictions")
        : ["precision", "recall"].map((key) => h("td", gauge(figures, key))),
    );
  const at = series.own_thresholds ? "At each row's threshold" : `At ${series.counted_at}`;
  const outdated = latest.cause && series.move?.at > microseconds(settled.start); // old scores at a new threshold
  const headings = [at, "Precision", "Recall"].map((name) => h("th", { scope: "col" }, name));
  return h(
    "article.card.version",
    heading(series, "explorer", badge(tone, verdict)),
    alertList("Firing alerts", alertGroups(alerts).slice(0, 1), series),
    advice(overview, series, alerts),
    series.backtest?.basis !== "selective" && backtest(series), // the hold has said why there is none
    stats({
      "In force": series.threshold,
      Recommended: series.recommendation?.threshold ?? "–",
      ...(series.own_thresholds > 0 && { "Segments with their own": series.own_thresholds }),
      Mode: series.mode,
      Objective: series.objective,
    }),
    h(
      "table",
      h("tr", headings),
      row("Latest stretch", latest),
      !outdated && row(`${settled.window} settled`, settled),
    ),
    h("p.note", `The latest stretch is ${dates(latest, series)}.`),
    footer,
  );
}

function retiredCard(series) {
  return h(
    "article.card.version",
    heading(series, "time", badge("quiet", "Retired")),
    h("p.note", `It predicted from ${timeSpan({ start: series.first_at, end: series.last_at })}.`),
    backtest(series),
  );
}

function heading(series, page, verdict) {
  return h("header", h("h2", h("a", { href: href({ page, ...naming(series) }) }, seriesName(series))), verdict);
}

function backtest(series) {
  const link = h("a", { href: href({ page: "time", ...naming(series) }) }, "See the backtest");
  return series.backtest && h("p.notice.quiet", backtestSentence(series.backtest), " ", link, ".");
}

function intake({ rejected, gaps, ...counts }) {
  const tallies = [
    ...Object.entries(counts).map(([name, size]) => [words(name), size]),
    ...Object.entries(rejected).map(([reason, size]) => [`rejected as ${reason}`, size]),
  ];
  const read = tallies.filter(([, size]) => size).map(([name, size]) => `${count(size)} ${name}`);
  return h("p.note", `Read so far: ${read.join(", ") || "nothing"}.`);
}
